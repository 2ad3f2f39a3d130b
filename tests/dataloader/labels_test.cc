// Tests what the labels of a file are taken to mean, and where the answers to questions are found.
#include "dataloader/task/labels.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dataloader/task/answers.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/read_items.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Writes a table with a row for each of `labels`, which are separated by spaces.
Path TableOfLabels(std::string_view labels) {
  std::string table = "text\tlabel\n";
  for (const std::string_view label : absl::StrSplit(labels, ' ')) {
    absl::StrAppend(&table, "Some wool.\t", label, "\n");
  }
  return WriteScratchFile("set.tsv", table);
}

// Returns the labels or values that are read from `file`, separated by spaces, or else the error.
std::string LabelsIn(const Path& file, const TaskReadOptions& reading = {}) {
  const absl::StatusOr<LabelledItems> items = ReadItems(file, reading);
  if (!items.ok()) return items.status().ToString();
  return absl::StrJoin(items->items(), " ", [](std::string* out, const Item& item) {
    absl::StrAppend(out, item.label().empty() ? absl::StrCat(item.value()) : item.label());
  });
}

std::string ReadLabels(std::string_view labels, const TaskReadOptions& reading = {}) {
  return LabelsIn(TableOfLabels(labels), reading);
}

TaskReadOptions ForModelWith(const std::vector<std::string>& classes) {
  return {.labels = {.model_classes = [classes] { return classes; }}};
}

TEST(MissingLabelTest, RowsWithoutALabelAreLeftOut) {
  EXPECT_EQ(ReadLabels("0 NA 1  N/A nan NULL #N/A <NA> \\N #REF! 1.0"), "0 1 1");
  EXPECT_EQ(ReadLabels("ewe -1 ram na"), "ewe ram");
  EXPECT_EQ(ReadLabels("0 1 2 -1 -1.0"), "0 1 2");
  EXPECT_EQ(ReadLabels("0 -1 1 -1", {.task = TASK_SST2}), "0 1");
  EXPECT_EQ(ReadLabels("0.5 NaN - 2 None", {.task = TASK_REGRESS}), "0.5 2");
  EXPECT_EQ(ReadLabels("ewe todo ram", {.labels = {.missing = {"todo"}}}), "ewe ram");
  EXPECT_EQ(LabelsIn(WriteScratchFile("set.jsonl", R"({"text": "a"}
      {"text": "b", "label": 0}
      {"text": "c", "label": null}
      {"text": "d", "label": NaN}
      {"text": "e"}
      {"text": "f", "label": [1]})")),
            "0 1");
}

TEST(MissingLabelTest, MinusOneOnAScaleIsALabel) {
  for (const char* labels : {"-1 0 1", "-1 1 1 1 1 1 1 1 1 1 1 1", "-2 -1 0 1 2", "none ewe ram"}) {
    EXPECT_EQ(ReadLabels(labels), labels);
  }
  EXPECT_EQ(ReadLabels("-1 0.5 2", {.task = TASK_REGRESS}), "-1 0.5 2");
  EXPECT_THAT(ReadLabels("-1 1", {.task = TASK_SST2}), HasSubstr("numbers its classes from 0"));
}

TEST(MissingLabelTest, AnAmbiguousLabelNeedsAFlagOrAModelWithThatClass) {
  const std::string others = "0 1 0 1 0 1 0 1 0 1";
  const std::string all = others + " -1";
  EXPECT_THAT(ReadLabels(all), AllOf(HasSubstr("set.tsv:12:"), HasSubstr("--keep-label=-1"),
                                     HasSubstr("--missing-label=-1")));
  EXPECT_EQ(ReadLabels(all, {.labels = {.kept = {"-1"}}}), all);
  EXPECT_EQ(ReadLabels(all, {.labels = {.missing = {"-1"}}}), others);
  EXPECT_EQ(ReadLabels(all, ForModelWith({"-1", "0", "1"})), all);
  EXPECT_THAT(ReadLabels("EU NA APAC"), HasSubstr("--keep-label=NA"));
  EXPECT_THAT(ReadLabels("1 2 None"), HasSubstr("--keep-label=None"));
  EXPECT_THAT(ReadLabels("1 2 3 4 5 4 3 -1 -1", {.task = TASK_REGRESS}), HasSubstr("be a value"));
  const std::vector<std::string> scales(10, "-1 0 1 2 3");
  EXPECT_THAT(ReadLabels(absl::StrJoin(scales, " ")), HasSubstr("--keep-label=-1"));
}

TEST(MissingLabelTest, AFileWithoutLabelsSaysSo) {
  for (const Task task : {TASK_CLASSIFY, TASK_REGRESS, TASK_SST2}) {
    EXPECT_THAT(ReadLabels("-1 -1.0 ", {.task = task}), HasSubstr("set.tsv has no labels"));
    EXPECT_THAT(LabelsIn(WriteScratchFile("test.tsv", "index\tsentence\n0\ta\n"), {.task = task}),
                AllOf(HasSubstr("--label-column"), HasSubstr("the file has no labels")));
  }
  const Path swag =
      WriteScratchFile("test.csv", "sent1,sent2,ending0,ending1,ending2,ending3\na,b,c,d,e,f\n");
  EXPECT_THAT(LabelsIn(swag, {.task = TASK_SWAG}), HasSubstr("test.csv has no labels"));
}

TEST(ClassNameTest, AClassTakesItsCommonestSpelling) {
  EXPECT_EQ(ReadLabels("Ewe ewe ewe RAM ram RAM Élevé élevé élevé"),
            "ewe ewe ewe RAM RAM RAM élevé élevé élevé");
  EXPECT_EQ(ReadLabels("A a a", {.labels = {.kept = {"A"}}}), "A a a");
  EXPECT_EQ(ReadLabels("A a a", ForModelWith({"A", "a"})), "A a a");
  EXPECT_EQ(ReadLabels("A a a", ForModelWith({"A", "b"})), "a a a");
}

TEST(ClassNameTest, WholeNumbersAreWrittenPlainlyUnlessTheyMayBeCodes) {
  EXPECT_EQ(ReadLabels("1.00 1 0.000e+00 \u22121"), "1 1 0 -1");
  for (const char* labels : {"01 1 +1 1e2", "7.00 7.10 7.00 7.10 7 7"}) {
    EXPECT_EQ(ReadLabels(labels), labels);
  }
}

TEST(ClassNameTest, AListIsNoClass) {
  for (const char* labels :
       {"['a'] ['b']", "[] [1,2]", "a b a|b", "a;b b;a c", "3 4 3,4", "('a',) ('b',)"}) {
    EXPECT_THAT(ReadLabels(labels), HasSubstr("the labels are lists")) << labels;
  }
  const Path json = WriteScratchFile("set.jsonl", R"({"text": "a", "labels": [1, 2]})");
  for (const Task task : {TASK_CLASSIFY, TASK_REGRESS}) {
    EXPECT_THAT(LabelsIn(json, {.task = task}), HasSubstr("the labels are lists"));
  }
  for (const char* labels : {"[POS] [NEG]", "(0,5] (5,9]", "toys toys,games", "a|b a|c"}) {
    EXPECT_EQ(ReadLabels(labels), labels);
  }
  EXPECT_EQ(ReadLabels("a b a|b", {.labels = {.kept = {"a|b"}}}), "a b a|b");
}

TEST(ClassNameTest, MeasurementsAreNoClassesButRecurringDecimalsAre) {
  EXPECT_THAT(ReadLabels("0.13 0.85 0.76 0.13"), HasSubstr("--task regress"));
  EXPECT_THAT(ReadLabels("0,13 0,85 0,76"), HasSubstr("--task regress"));
  std::vector<int> prices(30);
  std::ranges::generate(prices, [price = 100]() mutable { return price += 7; });
  EXPECT_THAT(ReadLabels(absl::StrJoin(prices, " ")), HasSubstr("--task regress"));
  for (const char* labels : {"0.5 1 3.5 5", "0.1 0.2 0.1 0.2"}) {
    EXPECT_EQ(ReadLabels(labels), labels);
  }
  EXPECT_EQ(ReadLabels("3 5 3,5 4,0"), "3 5 3.5 4");
  EXPECT_EQ(ReadLabels("1.1 1.2", ForModelWith({"1.1", "1.2"})), "1.1 1.2");
}

TEST(HeaderTest, ColumnsGivenByNumberMayStillHaveAHeader) {
  const auto read = [](const char* first, HeaderChoice header = HeaderChoice::kDetect) {
    return LabelsIn(WriteScratchFile("set.csv", absl::StrCat(first, "\na,ewe\nb,ram\n")),
                    {.columns = {.text = "1", .label = "2"}, .header = header});
  };
  EXPECT_EQ(read("Text,Label"), "ewe ram");
  EXPECT_EQ(read("c,ram"), "ram ewe ram");
  EXPECT_THAT(read("remark,kind"),
              AllOf(HasSubstr("set.csv:1:"), HasSubstr("--header"), HasSubstr("--no-header")));
  EXPECT_EQ(read("remark,kind", HeaderChoice::kPresent), "ewe ram");
  EXPECT_EQ(read("remark,kind", HeaderChoice::kAbsent), "kind ewe ram");
  EXPECT_THAT(LabelsIn(WriteScratchFile("set.csv", "remark,mark\na,1\n"),
                       {.task = TASK_REGRESS, .columns = {.text = "1", .label = "2"}}),
              HasSubstr("--header"));
}

TEST(HeaderTest, PandasNumberedColumnsAreGivenByNameOrByPosition) {
  const Path file = WriteScratchFile("set.csv", "0,1\na,ewe\nb,ram\n");
  EXPECT_EQ(LabelsIn(file, {.columns = {.text = "0", .label = "1"}}), "ewe ram");
  EXPECT_EQ(LabelsIn(file, {.columns = {.text = "1", .label = "2"}}), "ewe ram");
}

TEST(HeaderTest, ASecondHeaderRowIsNoClass) {
  EXPECT_THAT(ReadLabels("Stars 1 2 3"), HasSubstr("second header row"));
  EXPECT_THAT(ReadLabels("Category ewe ram"), HasSubstr("second header row"));
  EXPECT_THAT(ReadLabels("Which? ewe ram ewe ram"), HasSubstr("second header row"));
  EXPECT_EQ(ReadLabels("lamb ewe ram"), "lamb ewe ram");
}

// Returns the model's class for each of `labels`, separated by spaces, or else the error.
std::string MatchToModel(const std::vector<std::string>& labels,
                         const std::vector<std::string>& names,
                         const std::vector<std::string>& class_order = {}, ItemSurvey survey = {}) {
  for (const std::string& label : labels) survey.classes.push_back({label, "dev:2"});
  ModelConfig model;
  model.mutable_labels()->Assign(names.begin(), names.end());
  const absl::StatusOr<TaskInfo> task = FitTaskToHead(survey, model, class_order);
  if (!task.ok()) return task.status().ToString();
  return absl::StrJoin(labels, " ", [&](std::string* out, const std::string& label) {
    *out += names[OrDie(LabelIndex(*task).Find(label, "dev:2"))];
  });
}

TEST(RatingTest, ALabelIsMatchedToTheNumberThatANameStartsWith) {
  const std::vector<std::string> stars = {"1-star", "2-stars", "3-stars"};
  EXPECT_EQ(MatchToModel({"1", "2"}, stars), "1-star 2-stars");
  EXPECT_EQ(MatchToModel({"1", "3"}, {"3-stars", "2-stars", "1-star"}), "1-star 3-stars");
  EXPECT_EQ(MatchToModel({"0", "2"}, stars), "1-star 3-stars");
  EXPECT_EQ(MatchToModel({"1", "2"}, stars, {"0", "1", "2"}), "2-stars 3-stars");
}

TEST(RatingTest, NumbersCountTheOutputsOnlyIfOneReadingFits) {
  const std::vector<std::string> unnamed = {"LABEL_0", "LABEL_1", "LABEL_2"};
  const std::vector<std::string> named = {"poor", "fair", "fine"};
  EXPECT_EQ(MatchToModel({"1", "3"}, unnamed), "LABEL_0 LABEL_2");
  EXPECT_EQ(MatchToModel({"0", "1"}, unnamed), "LABEL_0 LABEL_1");
  EXPECT_EQ(MatchToModel({"1", "3"}, named), "poor fine");
  EXPECT_EQ(MatchToModel({"0", "2"}, named), "poor fine");
  EXPECT_THAT(MatchToModel({"1", "2"}, unnamed), HasSubstr("from 0 or from 1"));
  EXPECT_EQ(MatchToModel({"1", "2"}, unnamed, {"1", "2", "3"}), "LABEL_0 LABEL_1");
  EXPECT_THAT(MatchToModel({"1", "2"}, named), HasSubstr("--class-order"));
  EXPECT_THAT(MatchToModel({"1", "3"}, {"0", "1", "2"}), HasSubstr("--class-order"));
  EXPECT_THAT(MatchToModel({"0", "1"}, {"POS", "NEG"}), HasSubstr("--class-order"));
  EXPECT_THAT(MatchToModel({"1", "3"}, {"bad", "excellent", "good"}), HasSubstr("--class-order"));
}

TEST(RatingTest, ASampleIsNumberedAsItsWholeSetIs) {
  const ItemStream set = OrDie(OpenItems(OrDie(ListLabelledFiles(TableOfLabels("0 1 2"))), {}));
  const LabelledItems sample = OrDie(CollectItems(set, 1));
  ASSERT_EQ(sample.items_size(), 1);
  EXPECT_EQ(MatchToModel({"1"}, {"1-star", "2-stars", "3-stars"}, {},
                         OrDie(SurveyItems(StreamOf(sample)))),
            "2-stars");
}

TEST(DeclaredClassTest, NamesDecideUnlessTheModelHasOnlyNumbers) {
  const ItemSurvey declared{.declared_classes = {"ram", "lamb", "ewe"}};
  EXPECT_EQ(MatchToModel({"ram"}, {"ewe", "lamb", "ram"}, {}, declared), "ram");
  EXPECT_EQ(MatchToModel({"ewe"}, {"LABEL_0", "LABEL_1", "LABEL_2"}, {}, declared), "LABEL_2");
  EXPECT_EQ(MatchToModel({"pos", "neg"}, {"LABEL_0", "LABEL_1"}, {}, {.task = TASK_SST2}),
            "LABEL_1 LABEL_0");

  ItemSurvey train = declared;
  train.classes = {{"ewe", "train:1", 1}, {"ram", "train:2", 1}};
  EXPECT_THAT(OrDie(FitTaskForTraining(train, {})).labels(), ElementsAre("ram", "lamb", "ewe"));
}

TEST(AnswerTest, AnAnswerMovesToItsNearestOccurrenceInCharacters) {
  const std::string passage = "hay ééééé and hay";  // At characters 0 and 14, or bytes 0 and 19.
  MovedAnswers moved;
  const auto begin = [&](std::string_view text, int64_t start) {
    return LocateAnswer(text, start, passage, moved).value().begin();
  };
  EXPECT_EQ(begin("hay", 14), 19);
  EXPECT_EQ(moved.count, 0);
  EXPECT_EQ(begin("hay", 1), 0);
  EXPECT_EQ(begin("hay", 7), 0);
  EXPECT_EQ(begin("hay", 8), 19);
  EXPECT_EQ(begin("hay", -1), 0);
  EXPECT_EQ(begin("hay ", 30), 19);
  EXPECT_EQ(moved.count, 5);
  EXPECT_EQ(moved.farthest, 16);
}

TEST(AnswerTest, AQuestionWhoseAnswerIsNotThereIsLeftOutAndNotMadeUnanswerable) {
  const Path file = WriteScratchFile("dev.json", R"({"data": [{"paragraphs": [
      {"context": "oats and hay", "qas": [
        {"id": "absent", "question": "q", "answers": [{"text": "straw", "answer_start": 0}]},
        {"id": "empty", "question": "q", "answers": [{"text": "", "answer_start": 3}]},
        {"id": "none", "question": "q", "answers": [{"text": "", "answer_start": -1}]},
        {"id": "second", "question": "q", "answers": [{"text": "straw", "answer_start": 0},
                                                      {"text": "hay", "answer_start": 8}]}]}]}]})");
  const LabelledItems first = OrDie(ReadItems(file, {.task = TASK_SQUAD}));
  ASSERT_EQ(first.items_size(), 1);
  ASSERT_EQ(first.items(0).answers_size(), 1);
  EXPECT_EQ(first.items(0).answers(0).begin(), 9);
  const LabelledItems second = OrDie(ReadItems(file, {.task = TASK_SQUAD2}));
  ASSERT_EQ(second.items_size(), 2);
  EXPECT_EQ(second.items(0).id(), "none");
  EXPECT_EQ(second.items(0).answers_size(), 0);
}

}  // namespace
}  // namespace drover
