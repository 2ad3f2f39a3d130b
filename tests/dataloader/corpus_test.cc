#include "dataloader/formats/corpus.h"

#include <zlib.h>

#include "absl/strings/str_replace.h"
#include "common/random.h"
#include "dataloader/text/unicode.h"
#include "tests/dataloader/corpus_outline.h"
#include "tests/support.h"

namespace drover {
namespace {

using namespace std::string_view_literals;
using testing::Contains;
using testing::Pair;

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
      "a\r\r\nb 😀\r\r\n\u00A0\u3000\r\r\nc",
      std::string(AsBytes(u"\uFEFFa\r\nb 😀\r\n\r\nc"sv)),
      std::string(AsBytes(U"\uFEFFa\nb 😀\n\nc"sv)),
      Gzip("a\nb ") + Gzip("😀\n\nc\n") + std::string(100, '\0'),
      "<doc id=\"1\">\na\n\nb 😀\n</doc>\n<doc id=\"2\">\n</doc>\n<doc id=\"3\">\nc\n</doc>\n",
      absl::StrCat(R"({"id": NaN, "text": "a\n\nb \ud83d\ude00"})", "\n\n", R"({"text": "c"})"),
      R"([{"title": "]\"}", "Content": ["a", "b 😀"]},{"Content": "c"}])",
      "[\n {\n  \"post\": \"a\\r\\nb 😀\"\n },\n {\"post\": \"c\"}\n]\n",
      "{\n \"text\": \"a\\nb 😀\"\n}\n{\n \"text\": \"c\"\n}",
      R"(["a\nb 😀", "c"])",
      "id,text\n1,\"a\nb 😀\"\n\n,\n2,c",
      "sep=;\r\n\"id\";\"Text\"\r\n1;\"a\r\nb 😀\"\r\nid;Text\r\n2;c;\r\n",
      "text\tid\n\"a\nb 😀\"\t1\nc\t2\n",
  };
  for (const std::string& form : forms) EXPECT_EQ(Outline(form), "#a/b 😀/#c/") << form;
}

TEST(CorpusTest, UnicodeSeparatorsDoNotEndALine) {
  EXPECT_EQ(Outline("a\u2028\u2029\u0085b"), "#a\u2028\u2029\u0085b/");
}

TEST(CorpusTest, ReadsAFolderInOrderAndEndsADocumentWithEachFile) {
  const Path folder = WriteScratchFile("b", "second").parent_path();
  ASSERT_OK(WriteFileAtomically(folder / "a", "first"));
  ASSERT_OK(WriteFileAtomically(folder / ".DS_Store", "\0"sv));
  ASSERT_OK(WriteFileAtomically(folder / "README.md", "About this data set"));
  EXPECT_THAT(OrDie(Read({.inputs = {folder}})).summary.dropped(),
              Contains(Pair("metadata_files", 1)));
  EXPECT_EQ(OrDie(Read({.inputs = {folder}})).outline, "#first/#second/");
  std::filesystem::create_directory_symlink(folder, folder / "loop");
  EXPECT_THAT(Read({.inputs = {folder}}), IsRefusal("loop is a link to a folder that holds it"));
}

TEST(CorpusTest, ReadsAMetadataFileThatIsNamed) {
  const Corpus corpus{{WriteScratchFile("README.md", "About"), WriteScratchFile("a", "text")}};
  EXPECT_EQ(OrDie(Read(corpus)).outline, "#About/#text/");
}

TEST(CorpusTest, HowManyFilesThereAreNeverChangesHowOneIsRead) {
  const Path folder = ScratchFolder();
  for (int count = 1; count <= 20; ++count) {
    ASSERT_OK(WriteFileAtomically(folder / absl::StrCat(count), "One. Two.\nThree. Four.\n"));
    if (count == 1) {
      EXPECT_EQ(OrDie(Read({{folder}})).outline, "#One. Two./#Three. Four./");
    } else {
      EXPECT_THAT(Read({{folder}}),
                  IsRefusal("could be a line or a file. Give --format documents"));
    }
  }
  EXPECT_EQ(OrDie(Read({{folder}, {.format = Format::kParagraphs}})).outline,
            Times(20, "#One. Two./Three. Four./"));
}

TEST(CorpusTest, TellsTheFormatsOfProseApart) {
  const std::string wrapped =
      "The herd left at dawn. It took the\nold road over the pass, and by\n"
      "noon it had reached the ford. The\nriver was high, so the drovers\nwaited.\n";
  EXPECT_EQ(FormatOf(Times(100, "One sentence.\n")), "sentences");
  EXPECT_EQ(FormatOf(Times(9, "One. Two.\nThree. Four.\n\n")), "paragraphs");
  EXPECT_EQ(FormatOf(Times(9, "One. Two.\n")), "documents");
  EXPECT_EQ(FormatOf(Times(9, "Text, they say, is no table. It is prose.\n")), "documents");
  EXPECT_EQ(FormatOf(Times(9, "\tIndented.\n")), "paragraphs");
  EXPECT_EQ(FormatOf("[1] A note.\n{\\em Set} in TeX.\n"), "paragraphs");
  EXPECT_EQ(FormatOf(wrapped), "wrapped");

  const std::string whole = absl::StrReplaceAll(wrapped, {{".\n", "./"}, {"\n", " "}});
  EXPECT_EQ(Outline(wrapped + "\n" + wrapped + "\n\n" + wrapped),
            "#" + whole + whole + "#" + whole);
  EXPECT_EQ(Outline("猫が\nいる。\nA\nB", {.format = Format::kWrapped}), "#猫がいる。 A B/");
  EXPECT_EQ(Outline(" \n = A = \n \n x\n = 1 = \n \n = = B = = \n \n = C = \n"),
            "#= A =/x/= 1 =/= = B = =/#= C =/");
}

TEST(CorpusTest, FlagsSettleWhatTheTextLeavesOpen) {
  EXPECT_EQ(Outline("a\nb", {.format = Format::kDocuments}), "#a/#b/");
  EXPECT_EQ(Outline("1\tx\n2\ty\n3\tz", {.text_field = "2"}), "#x/#y/#z/");
  EXPECT_EQ(Outline("q:a\n1:x", {.text_field = "a", .separator = ':'}), "#x/");
  EXPECT_EQ(Outline(R"({"m": {"b": "x"}, "text": "y"})", {.text_field = "m.b"}), "#x/");
  EXPECT_EQ(Outline("id,text\n1,\"x\" y", {.no_quotes = true}), "#\"x\" y/");
}

TEST(CorpusTest, ANamedEncodingIsUsedWhateverTheFileLooksLike) {
  EXPECT_EQ(Outline("caf\xE9", {.encoding = "windows-1252"}), "#café/");
  EXPECT_EQ(Outline("café", {.encoding = "windows-1252"}), "#cafÃ©/");
  EXPECT_EQ(Outline("\xFF\xFEok", {.encoding = "latin1"}), "#ÿþok/");
  EXPECT_EQ(Outline(AsBytes(u"\uFEFFcafé"sv), {.encoding = "utf-16le"}), "#café/");
  EXPECT_EQ(Outline(AsBytes(u"café"sv), {.encoding = "utf-16le"}), "#café/");
}

TEST(CorpusTest, AByteOrderMarkGivesTheEncodingIfNoneIsNamed) {
  for (const std::string_view contents :
       {"\xEF\xBB\xBF\xC3\xA9"sv, "\xFF\xFE\xE9\0"sv, "\xFE\xFF\0\xE9"sv,
        "\xFF\xFE\0\0\xE9\0\0\0"sv, "\0\0\xFE\xFF\0\0\0\xE9"sv}) {
    EXPECT_EQ(Outline(contents), "#é/");
  }
}

TEST(CorpusTest, QuotesInATableAreTextWhereTheyCannotBeQuoting) {
  EXPECT_EQ(Outline("id\tsentence\n1\t\"Go,\" he said.\n2\t\"Why\n"), "#\"Go,\" he said./#\"Why/");
  EXPECT_EQ(Outline("id\tsentence\n1\t\"Go\n2\tStop\n"), "#\"Go/#Stop/");
  EXPECT_EQ(Outline("id\tsentence\n1\t\"\"\"Go,\"\" he said.\"\n"), "#\"Go,\" he said./");
  EXPECT_EQ(Outline("id\ttext\n1\t\"Go\n2\tSix feet 2\"\n"), "#\"Go/#Six feet 2\"/");
  EXPECT_EQ(Outline("text\n\"a, b\"\nc\n"), "#a, b/#c/");
  EXPECT_EQ(Outline("review\nc, d\n", {}, "one.csv"), "#c, d/");
  EXPECT_EQ(Outline("text\n\"a, b\"\nc, d\n", {}, "one.csv"), "#a, b/#c, d/");
}

TEST(CorpusTest, RefusesBadTextWithItsLineAndCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"fine\ncaf\xE9\n",
       "in.txt:2: byte 4 of the line (0xE9) is not UTF-8. Name the file's encoding"},
      {std::string("a\nb\0"sv), "in.txt:2: a NUL byte"},
      {std::string(AsBytes(u"no mark"sv)), "--encoding utf-16le"},
      {"\xFF\xFEx", "ends within a character of UTF-16"},
      {Gzip("some text that is cut short").substr(0, 20), "truncated gzip"},
      {Gzip("whole") + "and then this", "damaged gzip"},
      {Gzip(Gzip("")).substr(0, 2), "truncated gzip"},
      {"PK\x03\x04", "zip archive"},
      {"{\"text\": \"a\"}\n{\"text\": \"b", "in.txt:2: not a whole JSON object"},
      {"{\"text\": \"a\"}\n{\"text\": \"b\"} {\"text\": \"c\"}",
       "in.txt:2: not a whole JSON object"},
      {"{\"text\": \"a\"}\n{\"body\": \"a\"}", R"(in.txt:2: no field "text" among: "body")"},
      {R"({"question": "a", "answer": "b"})", R"("question", "answer". Name it with --text-field)"},
      {"{\"text\": null}", "\"text\" is null"},
      {R"({"text": "\ud83d"})", "half of a surrogate pair"},
      {"[{\"text\": \"a\"},\n{\"text\": 1}]", "in.txt:2, record 2: \"text\" is null or otherwise"},
      {R"([{"text": "a"})", "cut short"},
      {R"({"text": "a", "b": )" + Times(2000, "[") + Times(2000, "]") + "}", "more than 1024 deep"},
      {"[{\"b\": " + Times(100'000, "["), "more than 1024 deep"},
      {"question,answer\na,b\nc,d\n", "Give --text-field"},
      {"Review ID,Review Text\n1,\"a, b\"\n2,c\n", "cannot tell which column"},
      {R"({"id": "1", "translation": {"en": "a"}})", R"("id", "translation.en". Name it)"},
      {R"({"id": "1"})", "no field \"text\" among: \"id\""},
      {R"({"text": {"0": "a", "1": "b"}})", "orient='records'"},
      {R"({"version": "1", "data": [{"text": "a"}]})", "jq -c"},
      {"id,text\n1,a\n2,b,c\n", "in.txt:3: the row has 3 fields, but the first has 2"},
      {"id,text\n1,a\n2,\"b\nc\n", "in.txt:3: a quotation mark opens here and never closes"},
      {"id,text\n1,\"a\" b\n", "--no-quotes"},
      {"id,text\n" + std::string(70'000, ','), "more than 65536 fields"},
      {"<doc id=\"1\">\na\n", "without </doc>"},
      {"<doc id=\"1\">\na\n</doc>\nb", "in.txt:4: text outside"},
      {" \n\n", "the corpus is empty"},
  };
  for (const auto& [contents, message] : cases) EXPECT_THAT(ReadText(contents), IsRefusal(message));
  EXPECT_THAT(ReadText("", {}, "in.gz"), IsRefusal("truncated archive"));
  EXPECT_THAT(ReadText("a", {.encoding = "klingon"}), IsRefusal("--encoding is 'klingon'"));
}

TEST(CorpusTest, SkipsAndCountsBadRecordsOnRequestAndKeepsTheirNeighbours) {
  for (const std::string_view contents : {
           "a\n\n\xE9\n\0\n\nc"sv,
           "{\"text\": \"a\"}\n{\"text\": \n{\"text\": \"\xE9\"}\n{\"text\": \"c\"}"sv,
           "[{\"text\": \"a\"}, null, {\"text\": \"\xE9\"}, {\"text\": \"c\"}]"sv,
           "[{\"text\": \"a\"}]]}[{\"text\": \"c\"}]"sv,
           "id,text\n1,a\n2,\"x\n\xE9\ny\"\n3\n4,c"sv,
       }) {
    const Reading reading = OrDie(ReadText(contents, {.skip_bad = true}));
    EXPECT_EQ(reading.outline, "#a/#c/");
    EXPECT_THAT(reading.summary.dropped(), Contains(Pair("bad_records", 2))) << contents;
    EXPECT_EQ(reading.summary.dropped().contains("further_lines_of_bad_rows"),
              contents.starts_with("id"));
    EXPECT_THAT(reading.summary.first_skipped(), testing::HasSubstr("in.txt:"));
  }
  EXPECT_THAT(ReadText(Gzip("some text that is cut short").substr(0, 20), {.skip_bad = true}),
              IsRefusal("truncated"));
}

TEST(CorpusTest, ALongLineComesInPiecesThatLoseNothing) {
  for (const std::string_view unit : {"猫a", "Some words. "}) {
    const std::string line = Times(3 * kMaxPieceBytes / unit.size(), unit) + "end";
    for (const std::string& form :
         {line + "\r\n", "[\"x\",\"" + line + "\"]", "id,text\n1," + line}) {
      const std::string outline = Outline(form);
      EXPECT_GE(std::ranges::count(outline, '/'), 3);
      EXPECT_EQ(FindInvalidUtf8(outline), std::string::npos);
      EXPECT_TRUE(absl::StrReplaceAll(outline, {{"/", ""}, {" ", ""}, {"#x/", ""}}) ==
                  "#" + absl::StrReplaceAll(line, {{" ", ""}}));
    }
  }
}

// The files are long enough for line ends, quotes and characters to straddle the readers' buffers.
TEST(CorpusTest, RandomDocumentsSurviveEachContainer) {
  constexpr std::array kParts = {"a", "é", "😀", "\"", ",", "\\", "a b", "a\nb", "{", "]"};
  Random random(1);
  std::string expected;
  std::string csv = "id,text\r\n";
  std::string json = "[";
  for (int i = 0; i < 3000; ++i) {
    std::string text = "x";
    for (int64_t k = random.Below(60); k > 0; --k) text += kParts[random.Below(kParts.size())];
    absl::StrAppend(&expected, "#", absl::StrReplaceAll(text, {{"\n", "/"}}), "/");
    absl::StrAppend(&csv, i, ",\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"\r\n");
    absl::StrAppend(&json, i > 0 ? "," : "", R"({"text":")",
                    absl::StrReplaceAll(text, {{"\"", "\\\""}, {"\\", "\\\\"}, {"\n", "\\n"}}),
                    "\"}");
  }
  const std::string wide(AsBytes(ToUtf32("\uFEFF" + csv)));
  for (const std::string& form : {csv, Gzip(csv), wide, json + "]"}) {
    EXPECT_TRUE(Outline(form) == expected) << form.substr(0, 20);
  }
}

}  // namespace
}  // namespace drover
