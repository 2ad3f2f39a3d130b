// Tests of corpora as they are published: their markers, headers, escapes, fields and folders.
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "common/json.h"
#include "dataloader/formats/class_names.h"
#include "dataloader/formats/corpus.h"
#include "tests/dataloader/corpus_outline.h"
#include "tests/support.h"

namespace drover {
namespace {

constexpr const char* kEightWords = "The flock crossed the ford just after dawn.";

// Returns three JSON records with `fields`, in which $N is the record's number and $P is prose.
std::string ThreeRecords(std::string_view fields) {
  std::string records;
  for (const char* number : {"1", "2", "3"}) {
    absl::StrAppend(&records, "{",
                    absl::StrReplaceAll(fields, {{"$N", number}, {"$P", kEightWords}}), "}\n");
  }
  return records;
}

TEST(TextFieldTest, IdentifiersUnderAUsualNameGiveWayToTheOnlyProse) {
  const std::string expected = Times(3, absl::StrCat("#", kEightWords, "/"));
  for (const char* fields : {R"("document": "note-$N", "transcript": "$P")",
                             R"("text": "files/a.txt", "lang": "en", "words": ["$P"])",
                             R"("article": $N, "page": {"words": "$P"})",
                             R"("Content": "Report $N of 2021", "speech": "$P", "score": NaN)"}) {
    EXPECT_EQ(Outline(ThreeRecords(fields)), expected) << fields;
  }
  EXPECT_EQ(
      Outline(R"([{"body": "https://a.org/b", "本文": "羊の群れは夜明けに川を渡りました。"}])"),
      "#羊の群れは夜明けに川を渡りました。/");
  EXPECT_EQ(Outline(ThreeRecords(R"("document": "n$N", "a": "$P")"), {.text_field = "document"}),
            "#n1/#n2/#n3/");
}

TEST(TextFieldTest, ShortTextKeepsItsField) {
  for (const auto& [fields, text] :
       {std::pair(R"("text": "good dog", "about": "$P $P")", "good dog"),
        {R"("body": "Good dog.", "about": "$P $P")", "Good dog."},
        {R"("content": "良い犬です。", "about": "$P $P")", "良い犬です。"},
        {R"("document": "a-1", "lang": "en")", "a-1"}}) {
    EXPECT_EQ(Outline(ThreeRecords(fields)), Times(3, absl::StrCat("#", text, "/"))) << fields;
  }
  EXPECT_EQ(Outline(R"({"text": "404", "error": "the page could not be found"})"), "#404/");
  const std::string later = Times(3, absl::StrCat(kEightWords, " ")) + "End.";
  EXPECT_EQ(Outline(ThreeRecords(R"("body": "n$N", "about": "$P")") + Dump({{"body", later}})),
            "#n1/#n2/#n3/#" + later + "/");
}

TEST(TextFieldTest, RefusesTitlesBesideProseAndIdentifiersBesideSeveralTexts) {
  EXPECT_THAT(ReadText(ThreeRecords(R"("article": "Sheep farming", "wiki": "$P $P")")),
              IsRefusal(R"("article" has short values such as "Sheep farming", and there is )"
                        R"(longer text in "wiki". Name it with --text-field)"));
  EXPECT_THAT(ReadText(ThreeRecords(R"("document": "n$N", "en": "$P", "fr": "$P")")),
              IsRefusal(R"(longer text in "en", "fr")"));
}

TEST(TextFieldTest, RefusesAnEmptyFieldBesideProse) {
  EXPECT_THAT(ReadText(ThreeRecords(R"("text": "", "body": "$P")")),
              IsRefusal(R"(there is text in "body")"));
  EXPECT_THAT(ReadText("text,body\n,The flock crossed the ford at dawn.\n", {}, "in.csv"),
              IsRefusal(R"(there is text in "body")"));
}

TEST(EndOfTextTest, TheMarkerEndsADocumentWhereverItStands) {
  for (const char* form : {"A.\nB.\n$\nC.\n$\n", "$A.\nB.\n$C.", "A.\n\nB.$\nC.$", "A.\nB. $ C.",
                           "A.\r\n\r\nB.\r\n\r\n$\r\n$\r\n\r\nC.", "A.\nB.$C."}) {
    const std::string text = absl::StrReplaceAll(form, {{"$", "<|endoftext|>"}});
    EXPECT_EQ(Outline(text), "#A./B./#C./") << form;
    EXPECT_EQ(FormatOf(text), "endoftext");
  }
  EXPECT_EQ(Outline("a <|endoftext|> b", {.format = Format::kEndOfText}), "#a/#b/");
  EXPECT_EQ(Outline("a\nb\n<|endoftext|>\nc", {.format = Format::kWrapped}), "#a b/#c/");
  EXPECT_EQ(Outline(R"({"text": "A.<|endoftext|>"})"), "#A./");
}

TEST(EndOfTextTest, TheMarkerEndsADocumentInTextWithoutCapitalsOrFullStops) {
  for (const std::string text : {"the dog ran .", "the dog ran"}) {
    EXPECT_EQ(Outline(Times(4, text + " <|endoftext|> ")), Times(4, "#" + text + "/"));
  }
  EXPECT_EQ(Outline(Times(3, "The dog ran <|endoftext|>\n")), Times(3, "#The dog ran/"));
}

TEST(EndOfTextTest, AMarkerBeyondTheFirstLinesStillEndsADocument) {
  const std::string outline = Outline(Times(60'000, "One.\n") + "<|endoftext|>\nTwo.");
  EXPECT_THAT(outline, testing::EndsWith("/One./#Two./"));
}

TEST(EndOfTextTest, AMentionOfTheMarkerIsText) {
  for (const std::string line : {"It writes <|endoftext|> there.", "<|endoftext|> is a token.",
                                 "It is \"<|endoftext|>\".", "Its name is <|endoftext|>"}) {
    EXPECT_EQ(Outline(line + "\n\nMore."), absl::StrCat("#", line, "/#More./"));
  }
  for (const std::string line :
       {"Токен <|endoftext|> означает конец.", "eos = \"<|endoftext|>\""}) {
    EXPECT_EQ(Outline(Times(3, line + "\n\n")), Times(3, "#" + line + "/"));
  }
}

std::string WarcRecord(std::string_view type, std::string_view content) {
  return absl::StrCat("WARC/1.0\r\nWARC-Type: ", type, "\r\ncontent-length: ", content.size(),
                      "\r\n\r\n", content, "\r\n\r\n");
}

TEST(WetTest, EachConversionRecordIsADocumentWhateverItHolds) {
  const Reading reading =
      OrDie(ReadText(WarcRecord("warcinfo", "format: WARC\r\n") +
                     WarcRecord("conversion", "\uFEFFé\n\nb &amp;\n") +
                     WarcRecord("conversion", "") + WarcRecord("metadata", "x") +
                     WarcRecord("conversion", "c\r\n\r\nWARC/1.0\r\nWARC-Type: x\r")));
  EXPECT_EQ(reading.outline, "#é/b &amp;/#c/WARC/1.0/WARC-Type: x/");
  EXPECT_THAT(reading.summary.dropped(),
              testing::UnorderedElementsAre(testing::Pair("empty_documents", 1),
                                            testing::Pair("other_warc_records", 1)));
}

TEST(WetTest, RefusesRawPagesAndRecordsOfAnotherLength) {
  const std::string record = WarcRecord("conversion", "one\ntwo\nthree");
  EXPECT_THAT(ReadText(WarcRecord("response", "HTTP/1.1 200 OK")), IsRefusal("WET files"));
  EXPECT_THAT(ReadText(record.substr(0, record.size() - 6)), IsRefusal("cut short"));
  EXPECT_THAT(ReadText(record + "WARC/1.0\r\n"), IsRefusal("cut short"));
  EXPECT_THAT(ReadText(record + "four"), IsRefusal("in.txt:9: text outside the Content-Length"));
  EXPECT_THAT(ReadText(absl::StrReplaceAll(record, {{"e\n", "e\r\n"}})), IsRefusal("line ends"));
  EXPECT_THAT(ReadText("WARC/1.0\n\n"), IsRefusal("without WARC-Type or Content-Length"));
}

TEST(WikiExtractorTest, ItsEscapesAreUndoneOnceAndInNoOtherFormat) {
  const std::string line = "&lt;/doc&gt; &amp; &amp;lt; &nbsp; &";
  EXPECT_EQ(Outline("<doc id=\"1\">\n" + line + "\n</doc>"), "#</doc> & &lt; &nbsp; &/");
  EXPECT_EQ(Outline(line), "#" + line + "/");
  EXPECT_EQ(Outline(Dump({{"text", line}})), "#" + line + "/");
}

std::string RowsAsJsonl(const std::vector<std::string>& rows) {
  std::string records;
  for (const std::string& row : rows) absl::StrAppend(&records, Dump({{"text", row}}), "\n");
  return records;
}

TEST(WikiTextRowsTest, RowsAreJoinedIntoArticles) {
  const std::string rows = RowsAsJsonl({"", " = A = \n", "", " x \n", " = 1 = \n", "",
                                        " = = B = = \n", "", " = C = \n", "", " y \n"});
  for (const Format format : {Format::kAuto, Format::kWikiText}) {
    const Reading reading = OrDie(ReadText(rows, {.format = format}));
    EXPECT_EQ(reading.outline, "#= A =/x/= 1 =/= = B = =/#= C =/y/");
    EXPECT_TRUE(reading.summary.dropped().empty());
  }
  EXPECT_EQ(Outline(rows, {.format = Format::kJsonl}), "#= A =/#x/#= 1 =/#= = B = =/#= C =/#y/");
  // A shard may start within an article, and users trim the rows and remove the blank ones.
  EXPECT_EQ(Outline(RowsAsJsonl({" w \n", " x \n", "", " = C = \n", " y \n"})), "#w/x/#= C =/y/");
  EXPECT_EQ(Outline("id,text\n1,= A =\n2,x\n3,= C =\n4,y\n"), "#= A =/x/#= C =/y/");
}

TEST(WikiTextRowsTest, OtherRowsStayDocuments) {
  EXPECT_EQ(Outline(RowsAsJsonl({"= A =", "x", "y"})), "#= A =/#x/#y/");
  EXPECT_EQ(Outline(RowsAsJsonl({"x", " = A = \n", "y"})), "#x/#= A =/#y/");
  EXPECT_EQ(Outline(RowsAsJsonl({" = A = \n x \n", " y \n = B = \n"})), "#= A =/x/#y/= B =/");
  EXPECT_TRUE(Outline(RowsAsJsonl(std::vector<std::string>(1500, " x \n"))) == Times(1500, "#x/"));
}

// Returns a new folder with `files`, each of which holds its own path.
Path FolderOfNames(const std::vector<std::string>& files) {
  Path folder = ScratchFolder();
  for (const std::string& name : files) {
    CHECK_OK(MakeFolders((folder / name).parent_path()));
    CHECK_OK(WriteFileAtomically(folder / name, name));
  }
  return folder;
}

TEST(ToolFolderTest, SparksMarkersAreSkippedInAnyFormat) {
  const Path folder = FolderOfNames({"_SUCCESS", "_committed_7", "_started_7", "_common_metadata",
                                     "_spark_metadata/0", ".part-0.crc", "_notes", "part-0"});
  for (const Format format : {Format::kAuto, Format::kDocuments}) {
    const Reading reading = OrDie(Read({{folder}, {.format = format}}));
    EXPECT_EQ(reading.outline, "#_notes/#part-0/");
    EXPECT_EQ(reading.summary.dropped().at("metadata_files"), 5);
  }
  EXPECT_THAT(Read({{FolderOfNames({"_temporary/0/part-1", "part-0"})}}),
              IsRefusal("not finished"));
  EXPECT_THAT(Read({{FolderOfNames({"_delta_log/0.json", "part-0"})}}), IsRefusal("Delta table"));
}

TEST(ToolFolderTest, ASavedDataSetIsTheShardsThatItsStateLists) {
  const Path folder = FolderOfNames({"a", "b", "cache-1.arrow", "dataset_info.json", "stale"});
  ASSERT_OK(WriteFileAtomically(folder / "state.json",
                                R"({"_data_files": [{"filename": "b"}, {"filename": "a"}]})"));
  EXPECT_EQ(OrDie(Read({{folder}, {.format = Format::kWikiText}})).outline, "#b/#a/");
  ASSERT_OK(RemoveRecursively(folder / "a"));
  EXPECT_THAT(Read({{folder}}), IsRefusal("/a is missing, though"));
}

TEST(ToolFolderTest, ADatasetDictMustHaveOneSplit) {
  ASSERT_OK(CheckEachIsOneSplit({FolderOfNames({"dataset_dict.json", "a/0.arrow", "a/1.arrow"})}));
  EXPECT_THAT(CheckEachIsOneSplit({FolderOfNames({"dataset_dict.json", "a/0.arrow", "b/0.arrow"})}),
              IsRefusal("holds several splits"));
}

TEST(ClassNamesTest, FindsThemAtAnyDepth) {
  const Json info = OrDie(ParseJson(R"({"features": {
      "text": {"dtype": "string", "_type": "Value"},
      "label": {"names": ["good", "bad"], "_type": "ClassLabel"},
      "tags": {"feature": {"names": ["O"], "_type": "ClassLabel"}, "_type": "Sequence"},
      "votes": [{"_type": {"names": [1], "_type": "ClassLabel"}}]}})"));
  EXPECT_EQ(FindClassNames(info),
            (ClassNames{{"label", {"good", "bad"}}, {"tags", {"O"}}, {"votes._type", {"1"}}}));
  EXPECT_TRUE(FindClassNames(Json::array()).empty());
}

}  // namespace
}  // namespace drover
