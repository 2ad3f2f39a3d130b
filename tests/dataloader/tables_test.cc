// Tests reading tables as spreadsheets and Spark write them, as labelled files and as corpora.
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/task/read_items.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

constexpr const char* kScoreHeader = "text,score\n";
constexpr const char* kScoreRows = "Fine wool.,4.5\nThin.,2\n\"Warm, dry.\",5\nItchy.,1.5\n";
constexpr const char* kScoresRead = "Fine wool.=4.5/Thin.=2/Warm, dry.=5/Itchy.=1.5/";

// Returns the regression examples of a table as "text=value/", or else the error.
std::string ScoresIn(std::string_view table, const Columns& columns = {},
                     std::string_view name = "set.csv") {
  const absl::StatusOr<LabelledItems> items =
      ReadItems(WriteScratchFile(name, table), {.task = TASK_REGRESS, .columns = columns});
  if (!items.ok()) return items.status().ToString();
  std::string scores;
  for (const Item& item : items->items()) {
    absl::StrAppend(&scores, item.text(), "=", item.value(), "/");
  }
  return scores;
}

// Returns the paragraphs of a corpus as "text/", or else the error.
std::string TextsIn(std::string_view table, std::string_view name = "set.csv",
                    const ReadOptions& options = {}) {
  std::string texts;
  const absl::StatusOr<CorpusSummary> read =
      ReadCorpus({{WriteScratchFile(name, table)}, options}, "test", [&](const Paragraph& part) {
        absl::StrAppend(&texts, part.text, "/");
        return absl::OkStatus();
      });
  return read.ok() ? texts : read.status().ToString();
}

void ExpectReadsAsCleanTable(const std::string& table) {
  EXPECT_EQ(ScoresIn(table), kScoresRead) << table;
  EXPECT_EQ(TextsIn(table), "Fine wool./Thin./Warm, dry./Itchy./") << table;
}

TEST(SpreadsheetTest, WhatStandsAboveTheHeaderIsNoData) {
  for (const char* above :
       {"Fleeces\n", "Fleeces,\n,\n", "\n\nFleeces of the year.\n\n", "Fleeces, spring 2020\n",
        "# Exported: today\n# Filter: a, b, c\n", "Exported:,2020-05-01\nRows:,4\n",
        "\"Fleeces\nand their marks\",\n", "Product,Marks\n", "Text,\n,\n", "sep=,\nFleeces\n",
        "Fleeces,\n,\nProduct,Marks\n"}) {
    ExpectReadsAsCleanTable(absl::StrCat(above, kScoreHeader, kScoreRows));
  }
}

TEST(SpreadsheetTest, ATitleHidesNeitherTheSeparatorNorTheFormat) {
  for (const char* separator : {";", "\t", "|"}) {
    const std::string table =
        absl::StrReplaceAll("Fleeces, by farm\n\ntext_score\na_1\nb_2\nc_3\n", {{"_", separator}});
    EXPECT_EQ(ScoresIn(table, {}, "set"), "a=1/b=2/c=3/");
    EXPECT_EQ(TextsIn(table, "set"), "a/b/c/");
  }
}

TEST(SpreadsheetTest, AHeaderWithOtherNamesIsFoundByTheFlags) {
  const std::string table = absl::StrCat("Fleeces\nProduct,Marks\nremark,mark\n", kScoreRows);
  EXPECT_EQ(ScoresIn(table, {.text = "remark", .label = "mark"}), kScoresRead);
  EXPECT_THAT(ScoresIn(absl::StrCat("Fleeces\nremark,mark\n", kScoreRows)),
              testing::HasSubstr(R"(among: "remark", "mark")"));
  EXPECT_EQ(ScoresIn(absl::StrCat("Fleeces,\n,\n", kScoreRows), {.text = "1", .label = "2"}),
            kScoresRead);
}

TEST(SpreadsheetTest, DataThatHasAColumnsNameIsNoHeader) {
  EXPECT_THAT(TextsIn("kind,note\narticle,Wool\nletter,Hay\narticle,Oats\n"),
              testing::HasSubstr("--text-field"));
  EXPECT_EQ(TextsIn("a,Wool\nb,text\nc,Hay\nd,text\n", "set.csv", {.text_field = "2"}),
            "Wool/text/Hay/text/");
  EXPECT_EQ(TextsIn("The Drove\n\nContents\n\nOne, two\n", "book"), "The Drove/Contents/One, two/");
  EXPECT_EQ(TextsIn("review\nGood, yes\nBad, no\nOdd, too\n"), "Good, yes/Bad, no/Odd, too/");
  EXPECT_EQ(TextsIn("title,text\ntitle 1,text 1\ntitle 2,text 2\n"), "text 1/text 2/");
}

TEST(SpreadsheetTest, ASecondHeaderRowIsNoData) {
  for (const char* below : {",points\n", ",-\n", "string,float\n", "Review text,Score (1-5)\n",
                            "(free text),(stars)\n"}) {
    ExpectReadsAsCleanTable(absl::StrCat(kScoreHeader, below, kScoreRows));
  }
  EXPECT_THAT(ScoresIn(absl::StrCat(kScoreHeader, "What did you think?,How many?\n", kScoreRows)),
              testing::HasSubstr("second header row"));
}

TEST(SpreadsheetTest, QualtricsQuestionsAndIdsAreNoData) {
  const std::string ids = R"("{""ImportId"":""QID1""}","{""ImportId"":""QID2""}")";
  ExpectReadsAsCleanTable(
      absl::StrCat(kScoreHeader, "What did you think?,How many?\n", ids, "\n", kScoreRows));
  ExpectReadsAsCleanTable(absl::StrCat(kScoreHeader, ids, "\n", kScoreRows));
}

TEST(SpreadsheetTest, ProseAboveASmallTableIsKept) {
  const std::string table = "name,text\newe,soft\nram,coarse\nlamb,fine\n";
  EXPECT_THAT(TextsIn("We shear in June. The wool is sorted.\n\n" + table, "notes.txt"),
              testing::StartsWith("We shear in June. The wool is sorted./"));
  EXPECT_EQ(TextsIn("Wool by animal.\n\n" + table, "notes.txt"), "soft/coarse/fine/");
}

TEST(SpreadsheetTest, ATotalsRowIsNoData) {
  for (const char* below :
       {"Total,13.00\n", "TOTAL:,13\n,\n", "Average,3.3\n", "Total,\n", "Grand Total,99\n",
        "Average score,3.25\n", "Overall average,3.25\nStd dev,1.8\n", "Std dev,1.8\n",
        "Mittelwert,3.25\n", "Total,13\nSource:,the shed\n",
        "Summe,\"13,0\"\nMedian,3\nSource: the shed\n"}) {
    ExpectReadsAsCleanTable(absl::StrCat(kScoreHeader, kScoreRows, below));
  }
  EXPECT_EQ(ScoresIn("score,text\n2,a\n3,b\n3,c\n8,Total\n"), "a=2/b=3/c=3/");
  EXPECT_EQ(ScoresIn("text,farm,score\na,x,2\nb,y,3\nTotal,all farms,5\n"), "a=2/b=3/");
  const std::string twice = absl::StrCat(kScoresRead, kScoresRead);
  for (const char* last : {",26\n", "Yhteensä,26\n", "Tot.,26\n"}) {
    EXPECT_EQ(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, kScoreRows, last)), twice);
  }
  EXPECT_EQ(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, "Ewes Total,13\n", kScoreRows,
                                  "Rams Total,13\nGrand Total,26\n")),
            twice);
}

TEST(SpreadsheetTest, AnExampleThatReadsLikeATotalIsKept) {
  EXPECT_EQ(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, "Average,3\n")),
            absl::StrCat(kScoresRead, "Average=3/"));
  EXPECT_EQ(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, "Mean,3.25\nTotal rubbish,1\n")),
            absl::StrCat(kScoresRead, "Mean=3.25/Total rubbish=1/"));
  EXPECT_EQ(ScoresIn("text,score\na,1\nb,2\nc,3\n"), "a=1/b=2/c=3/");
  EXPECT_EQ(TextsIn("id,text\n1,a\n2,b\n3,Total\n"), "a/b/Total/");
  EXPECT_EQ(ScoresIn("text,score,year\na,1,2020\nb,5,2020\nAverage,2,2020\n"),
            "a=1/b=5/Average=2/");
  EXPECT_THAT(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, kScoreRows, "It was dry.,26\n")),
              testing::EndsWith("/It was dry.=26/"));
}

TEST(SpreadsheetTest, ARowThatCouldBeATotalOrAnExampleNeedsAFlag) {
  const std::string last = "text,score\na,1\nb,3\nc,5\nAverage,3\n";
  const std::string first = "text,score\nTotal,9\na,1\nb,3\nc,5\n";
  for (const std::string& table : {last, first}) {
    EXPECT_THAT(ScoresIn(table), testing::HasSubstr("--totals drop"));
    EXPECT_EQ(TextsIn(table, "set.csv", {.totals = TotalsChoice::kDrop}), "a/b/c/");
  }
  EXPECT_EQ(TextsIn(last, "set.csv", {.totals = TotalsChoice::kKeep}), "a/b/c/Average/");
  EXPECT_EQ(TextsIn(first, "set.csv", {.totals = TotalsChoice::kKeep}), "Total/a/b/c/");
  EXPECT_EQ(
      TextsIn("text,score\nAverage,2\na,1\nb,5\n", "set.csv", {.totals = TotalsChoice::kDrop}),
      "a/b/Average/");
  EXPECT_EQ(ScoresIn("text,score\nAverage,3\na,1\nb,5\nc,3\nTotal,12\n"), "Average=3/a=1/b=5/c=3/");
}

TEST(SpreadsheetTest, WhatIsLeftOutIsCounted) {
  const Path file = WriteScratchFile(
      "set.csv", absl::StrCat("A\nB\n,\n", kScoreHeader, ",points\n", kScoreRows, "Total,13\n"));
  const CorpusSummary summary =
      OrDie(ReadCorpus({{file}}, "test", [](const Paragraph&) { return absl::OkStatus(); }));
  EXPECT_THAT(summary.dropped(),
              UnorderedElementsAre(Pair("lines_above_the_header", 2), Pair("second_header_rows", 1),
                                   Pair("totals_rows", 1)));
}

TEST(SpreadsheetTest, ANoteBelowTheTableIsNotBlamedOnTheQuoting) {
  EXPECT_THAT(ScoresIn(absl::StrCat(kScoreHeader, kScoreRows, "Printed on Monday\n")),
              testing::HasSubstr("set.csv:6: the row has 1 fields, but the first has 2. Remove any "
                                 "title or note"));
}

TEST(SpreadsheetTest, AColumnWithoutANameOrWithoutTextIsNamedAsTheCause) {
  EXPECT_THAT(ScoresIn("text,score,\na,1,7\n"), testing::HasSubstr("last column that has no name"));
  EXPECT_THAT(ScoresIn("text,score\n,1\n,2\n"), testing::HasSubstr("is empty in every row"));
}

TEST(DecimalMarkTest, DigitsMayBeGroupedOnlyInThrees) {
  EXPECT_EQ(ParseNumber("4,25", ','), 4.25);
  EXPECT_EQ(ParseNumber("-1.234.567,5", ','), -1234567.5);
  EXPECT_EQ(ParseNumber("1\u202F234,5", ','), 1234.5);
  EXPECT_EQ(ParseNumber("1,234.5", '.'), 1234.5);
  EXPECT_EQ(ParseNumber("\u22122,5e-1", ','), -0.25);
  for (const char* text : {"4,25", "0,125", "1234,567", "3,4,5", "1 2", "nan", "-inf", "", "."}) {
    EXPECT_EQ(ParseNumber(text, '.'), std::nullopt) << text;
  }
}

TEST(DecimalMarkTest, TheOtherLabelsDecideWhatAnAmbiguousOneMeans) {
  EXPECT_EQ(ScoresIn("text;score\na;1,250\nb;4,5\nc;2.500\n"), "a=1.25/b=4.5/c=2500/");
  EXPECT_EQ(ScoresIn("text;score\na;1,250\nb;4.5\nc;2.500\n"), "a=1250/b=4.5/c=2.5/");
  EXPECT_EQ(ScoresIn("text;score\na;1.250\nb;4\n"), "a=1.25/b=4/");
  EXPECT_EQ(ScoresIn("a;1,5\nb;4,25\n", {.text = "1", .label = "2"}), "a=1.5/b=4.25/");

  EXPECT_THAT(ScoresIn("text;score\na;1.250\nb;980\n"), testing::HasSubstr("--decimal-mark"));

  const Path unclear = WriteScratchFile("set.csv", "text;score\na;7\nb;1,250\n");
  EXPECT_THAT(ReadItems(unclear, {.task = TASK_REGRESS}),
              IsRefusal("set.csv:3: the label \"1,250\" could have a decimal mark or"));
  for (const auto& [mark, value] : {std::pair(',', 1.25), std::pair('.', 1250.0)}) {
    const TaskReadOptions reading{.task = TASK_REGRESS, .labels = {.decimal_mark = mark}};
    EXPECT_EQ(OrDie(ReadItems(unclear, reading)).items(1).value(), value);
  }
}

TEST(SparkTest, BackslashEscapesAreRead) {
  const std::string table = R"(text,score
"C:\\wool, D:\\",1
"\"Fine\", she said.",2
a\b,3
"Six feet 2\"",4
)";
  EXPECT_EQ(ScoresIn(table), R"(C:\wool, D:\=1/"Fine", she said.=2/a\b=3/Six feet 2"=4/)");
  EXPECT_EQ(TextsIn("id\ttext\n1\t\"a \\\"b\\\"\"\n2\t\"\"\n", "set.tsv"), "a \"b\"/");
  EXPECT_EQ(TextsIn("id,text\n1,\"a\\\\b, c\"\n", "part-00000-1f2e-c000.csv"), "a\\b, c/");
}

TEST(SparkTest, TheFirstEscapeMayComeLate) {
  const std::vector<std::string> rows(3000, "1," + std::string(100, 'a') + "\n");
  EXPECT_THAT(TextsIn("id,text\n" + absl::StrJoin(rows, "") + "2,\"say \\\"hi\\\"\"\n"),
              testing::EndsWith("a/say \"hi\"/"));
}

TEST(SparkTest, ABackslashIsTextInOtherTables) {
  const std::string table = R"(text,score
"a\\b, c",1
"C:\wool\",2
"say \""hi\""",3
)";
  for (const char* name : {"set.csv", "part-00000-1f2e-c000.csv"}) {
    EXPECT_EQ(ScoresIn(table, {}, name), R"(a\\b, c=1/C:\wool\=2/say \"hi\"=3/)");
  }
  EXPECT_EQ(TextsIn("id,text\n1,\"a\\\\b, c\"\n"), "a\\\\b, c/");
}

TEST(SparkTest, AFolderMayHaveEmptyParts) {
  const Path folder = WriteScratchFile("_SUCCESS", "").parent_path();
  ASSERT_OK(WriteFileAtomically(folder / "part-00000-1f2e-c000.csv", ""));
  ASSERT_OK(WriteFileAtomically(folder / "part-00001-1f2e-c000.csv", kScoreHeader));
  ASSERT_OK(WriteFileAtomically(folder / "part-00002-1f2e-c000.csv", "text,score\na,1\n"));
  EXPECT_EQ(OrDie(ReadItems(folder, {.task = TASK_REGRESS})).items_size(), 1);
}

TEST(CorpusTableTest, AColumnOfIdentifiersIsNotTakenForTheText) {
  EXPECT_EQ(
      TextsIn("document,transcript\nnote-1,The flock crossed the ford just after dawn.\n"
              "note-2,The dogs slept under the cart until noon.\n"),
      "The flock crossed the ford just after dawn./The dogs slept under the cart until noon./");
}

TEST(CorpusTableTest, AUsualNameIsAHeaderEvenIfTheColumnIsGivenByNumber) {
  EXPECT_EQ(TextsIn("id,text\n1,a\n", "set.csv", {.text_field = "2"}), "a/");
}

}  // namespace
}  // namespace drover
