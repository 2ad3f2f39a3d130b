#include <zlib.h>

#include "dataloader/text/corpus.h"
#include "dataloader/text/sentences.h"
#include "dataloader/tokenizer/load.h"
#include "tests/support.h"

namespace drover {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;

// Paragraphs end in '/', and documents start with '#'.
absl::StatusOr<std::string> Outline(const Corpus& corpus) {
  std::string outline;
  const auto add = [&](std::string_view text, bool starts_document) {
    absl::StrAppend(&outline, starts_document ? "#" : "", text, "/");
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadCorpus(corpus, "reading", add).status());
  return outline;
}

absl::StatusOr<std::string> OutlineOf(std::string_view contents) {
  return Outline({.inputs = {WriteScratchFile("in.txt", contents)}});
}

std::string Gzip(const std::string& text) {
  const Path path = ScratchFolder() / "text.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  return OrDie(ReadFile(path));
}

TEST(CorpusTest, EveryFormatAndSavingOfOneTextReadsAlike) {
  const std::string forms[] = {
      "a\nb 😀\n\nc\n",
      "\uFEFFa\r\nb 😀\r\n \t\r\n\r\n\uFEFFc",
      "a\rb 😀\r\rc\r",
      Gzip("a\nb ") + Gzip("😀\n\nc\n"),
      "<doc id=\"1\">\na\n\nb 😀\n</doc>\n<doc id=\"2\">\n</doc>\n<doc id=\"3\">\nc\n</doc>\n",
      absl::StrCat(R"({"id": 1, "text": "a\n\nb \ud83d\ude00"})", "\n\n", R"({"text": "c"})"),
  };
  for (const std::string& form : forms) EXPECT_EQ(OrDie(OutlineOf(form)), "#a/b 😀/#c/") << form;
}

TEST(CorpusTest, UnicodeSeparatorsDoNotEndALine) {
  EXPECT_EQ(OrDie(OutlineOf("a\u2028\u2029\u0085b")), "#a\u2028\u2029\u0085b/");
}

TEST(CorpusTest, ReadsAFolderInOrderAndEndsADocumentWithEachFile) {
  const Path folder = WriteScratchFile("b", "second").parent_path();
  ASSERT_OK(WriteFileAtomically(folder / "a", "first"));
  ASSERT_OK(WriteFileAtomically(folder / ".DS_Store", "\0"sv));
  EXPECT_EQ(OrDie(Outline({.inputs = {folder}})), "#first/#second/");
}

TEST(CorpusTest, RefusesBadTextWithItsLineAndCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"fine\ncaf\xE9\n", "in.txt:2: byte 4 of the line (0xE9) is not UTF-8"},
      {std::string("a\nb\0"sv), "in.txt:2: a NUL byte"},
      {"\xFF\xFEx", "UTF-16"},
      {Gzip("some text that is cut short").substr(0, 20), "truncated gzip"},
      {"{\"text\": \"a\"}\n{\"text\": \"b", "in.txt:2: not a whole JSON object"},
      {"{\"id\": 1, \"body\": \"a\"}", "in.txt:1: no field \"text\" among: id, body"},
      {"{\"text\": null}", "\"text\" is null"},
      {"[{\"text\": \"a\"}]", "JSON array"},
      {"<doc id=\"1\">\na\n", "without </doc>"},
      {"<doc id=\"1\">\na\n</doc>\nb", "in.txt:4: text outside"},
      {" \n\n", "the corpus is empty"},
  };
  for (const auto& [contents, message] : cases)
    EXPECT_THAT(OutlineOf(contents), IsRefusal(message));
}

TEST(SentenceTest, SplitsAtStopsButNotAtAbbreviationsOrNumbers) {
  EXPECT_THAT(
      SplitSentences("Dr. J. Doe paid 3.50 in the U.S. Army. \"Why?\" she said. It's Al's. Go!"),
      ElementsAre("Dr. J. Doe paid 3.50 in the U.S. Army.", "\"Why?\" she said.", "It's Al's.",
                  "Go!"));
}

TEST(SentenceTest, SplitsScriptsWithoutCapitalsOrSpaces) {
  EXPECT_THAT(SplitSentences("「猫だ。」名前は？ない"),
              ElementsAre("「猫だ。」", "名前は？", "ない"));
  EXPECT_THAT(SplitSentences("यह घर है। वह नदी है।"), ElementsAre("यह घर है।", "वह नदी है।"));
  EXPECT_THAT(SplitSentences("비가 온다. 춥다."), ElementsAre("비가 온다.", "춥다."));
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
