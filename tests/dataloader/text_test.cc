#include "dataloader/text/sentences.h"
#include "dataloader/tokenizer/load.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

TEST(SentenceTest, SplitsAtStopsButNotAtAbbreviationsOrNumbers) {
  EXPECT_THAT(
      SplitSentences("Dr. J. Doe paid 3.50 in the U.S. Army. \"Why?\" she said. It's Al's. Go!"),
      ElementsAre("Dr. J. Doe paid 3.50 in the U.S. Army.", "\"Why?\" she said.", "It's Al's.",
                  "Go!"));
}

TEST(SentenceTest, SplitsTokenizedTextAndAtAnySpaceButNotAtInitials) {
  EXPECT_THAT(SplitSentences("it rained . we . . . waited ."),
              ElementsAre("it rained .", "we . . . waited ."));
  EXPECT_THAT(SplitSentences("Это А. П. Чехов.\u00A0Да."), ElementsAre("Это А. П. Чехов.", "Да."));
}

TEST(SentenceTest, SplitsScriptsWithoutCapitalsOrSpaces) {
  EXPECT_THAT(SplitSentences("「猫だ。」名前は？ない"),
              ElementsAre("「猫だ。」", "名前は？", "ない"));
  EXPECT_THAT(SplitSentences("यह घर है। वह नदी है।"), ElementsAre("यह घर है।", "वह नदी है।"));
  EXPECT_THAT(SplitSentences("비가 온다. 춥다."), ElementsAre("비가 온다.", "춥다."));
  EXPECT_THAT(SplitSentences("ሰላም ነው። ደህና ነኝ።"), ElementsAre("ሰላም ነው።", "ደህና ነኝ።"));
  const std::string thai = "ฝูงแกะเดินข้ามภูเขาไปยังแม่น้ำในตอนเช้า";
  EXPECT_THAT(SplitSentences(thai + " ๆ นี้ สั้น " + thai), ElementsAre(thai + " ๆ นี้", "สั้น " + thai));
}

std::vector<TokenId> Encode(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<TokenId> ids;
  tokenizer.Encode(text, ids);
  return ids;
}

std::unique_ptr<Tokenizer> WordPiece(std::string_view lines) {
  return OrDie(LoadTokenizer(WriteScratchFile("vocab.txt", lines)));
}

TEST(WordPieceTest, AnIdIsALineNumberDespiteEmptyAndRepeatedLines) {
  const auto tokenizer = WordPiece("cat\n\ncat\n##s\n[MASK]\n[SEP]\n[CLS]\n[UNK]\n[PAD]\n");
  EXPECT_THAT(Encode(*tokenizer, "Cats dog"), ElementsAre(2, 3, 7));
  EXPECT_EQ(tokenizer->vocabulary().mask, 4);
  EXPECT_EQ(tokenizer->vocabulary().pad, 8);
}

TEST(WordPieceTest, ALiteralSpecialTokenStaysText) {
  EXPECT_THAT(Encode(*WordPiece("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n[\nsep\n]"), "[SEP]"),
              ElementsAre(5, 6, 7));
}

TEST(WordPieceTest, OnlyScriptsWithSpacesHaveWordsOfSeveralPieces) {
  const auto tokenizer = WordPiece("##s\n##다\n##は\n##น\n[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n");
  const std::vector<bool>& continues = tokenizer->vocabulary().continues_word;
  EXPECT_THAT(std::vector(continues.begin(), continues.begin() + 4),
              ElementsAre(true, true, false, false));
  EXPECT_EQ(tokenizer->Decode(std::array{0, 2}), "##sは");
}

TEST(WordPieceTest, RefusesAVocabularyWithoutAMask) {
  EXPECT_THAT(LoadTokenizer(WriteScratchFile("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n")),
              IsRefusal("no [MASK] token"));
}

TEST(WordPieceTest, TheFingerprintCoversPiecesAndSettingsButNotLineEnds) {
  const std::string specials = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n";
  const auto tokenizer = WordPiece(specials + "a\nb\n");
  EXPECT_EQ(WordPiece(specials + "a\r\nb")->fingerprint(), tokenizer->fingerprint());
  EXPECT_NE(WordPiece(specials + "b\na\n")->fingerprint(), tokenizer->fingerprint());

  const Path folder = ScratchFolder();
  ASSERT_OK(tokenizer->Save(folder));
  ASSERT_OK(LoadTokenizer(folder, tokenizer->fingerprint()).status());
  ASSERT_OK(WriteFileAtomically(folder / "tokenizer_config.json", R"({"do_lower_case": false})"));
  EXPECT_THAT(LoadTokenizer(folder, tokenizer->fingerprint()), IsRefusal("does not match"));
}

}  // namespace
}  // namespace drover
