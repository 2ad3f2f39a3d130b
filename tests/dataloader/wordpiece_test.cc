// Tests of loading and using a WordPiece vocabulary.
#include "dataloader/tokenizer/load.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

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

TEST(WordPieceTest, ABareVocabularyKeepsAccentsIfItsPiecesHaveThem) {
  const std::string pieces = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nano\n";
  EXPECT_THAT(Encode(*WordPiece(pieces), "Año ano"), ElementsAre(5, 5));
  EXPECT_THAT(Encode(*WordPiece(pieces + "año\n"), "Año ano"), ElementsAre(6, 5));
  EXPECT_THAT(Encode(*WordPiece(pieces + "강\n"), "강"), ElementsAre(6));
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
