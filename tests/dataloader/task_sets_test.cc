// Tests which examples a labelled set has, and how its classes are matched to a model's outputs.
#include <algorithm>

#include "absl/strings/str_join.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/labels.h"
#include "dataloader/task/predictions_file.h"
#include "dataloader/task/read_items.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

absl::StatusOr<ItemSurvey> SurveyOf(std::string_view table, Task task = TASK_CLASSIFY) {
  ASSIGN_OR_RETURN(const LabelledItems items,
                   ReadItems(WriteScratchFile("set.csv", table), {.task = task}));
  return SurveyItems(StreamOf(items));
}

// Returns the output index of each of `labels`, in a trained head whose classes are `names`.
absl::StatusOr<std::vector<int>> OutputsOf(Task task, const std::vector<std::string>& labels,
                                           const std::vector<std::string>& names,
                                           const std::vector<std::string>& class_order = {}) {
  ItemSurvey survey{.task = task};
  for (const std::string& label : labels) survey.classes.push_back({label, "dev:2"});
  ModelConfig model;
  model.mutable_labels()->Assign(names.begin(), names.end());
  ASSIGN_OR_RETURN(const TaskInfo fitted, FitTaskToHead(survey, model, class_order));
  std::vector<int> outputs;
  for (const std::string& label : labels) {
    ASSIGN_OR_RETURN(outputs.emplace_back(), LabelIndex(fitted).Find(label, "dev:2"));
  }
  return outputs;
}

TEST(ClassOrderTest, NamesAndTheirAbbreviationsDecide) {
  EXPECT_THAT(OrDie(OutputsOf(TASK_SST2, {"0", "1"}, {"POS", "NEG"})), ElementsAre(1, 0));
  EXPECT_THAT(OrDie(OutputsOf(TASK_MNLI, {"0", "neutral", "2"}, {"contra", "entail", "Neutral"})),
              ElementsAre(1, 2, 0));
  EXPECT_THAT(OrDie(OutputsOf(TASK_CLASSIFY, {"neg", "pos"}, {"positive", "negative"})),
              ElementsAre(1, 0));
  EXPECT_THAT(OrDie(OutputsOf(TASK_CLASSIFY, {"1", "0"}, {"LABEL_0", "LABEL_1"})),
              ElementsAre(1, 0));
}

TEST(ClassOrderTest, IsNeverAssumed) {
  const std::vector<std::string> unnamed = {"LABEL_0", "LABEL_1", "LABEL_2"};
  EXPECT_THAT(OutputsOf(TASK_MNLI, {"0"}, unnamed), IsRefusal("--class-order"));
  EXPECT_THAT(OutputsOf(TASK_SST2, {"0"}, {"good", "bad"}), IsRefusal("--class-order"));
  EXPECT_THAT(OutputsOf(TASK_CLASSIFY, {"0"}, {"good", "bad"}), IsRefusal("--class-order"));
  EXPECT_THAT(OutputsOf(TASK_CLASSIFY, {"cat", "cattle"}, {"cat", "dog"}), IsRefusal("both match"));
  EXPECT_THAT(OutputsOf(TASK_CLASSIFY, {"cattle", "dog"}, {"cat", "dog"}), IsRefusal("not seen"));
  EXPECT_THAT(OutputsOf(TASK_MNLI, {"0"}, unnamed, {"neutral"}), IsRefusal("3 different names"));
  EXPECT_THAT(
      OrDie(OutputsOf(TASK_MNLI, {"0"}, unnamed, {"contradiction", "neutral", "entailment"})),
      ElementsAre(2));
}

TEST(TaskSetTest, TheNamesOfClassesHaveALimit) {
  std::string table = "text,label\n";
  for (int i = 0; i < 500; ++i) absl::StrAppend(&table, "a,", std::string(2400, 'x'), i, "\n");
  EXPECT_THAT(SurveyOf(table), IsRefusal("the names of the classes pass"));
}

TEST(TaskSetTest, AnUnusedColumnOfProseIsRefused) {
  const Path file = WriteScratchFile(
      "set.csv",
      "question,sentence,date,label\nWho keeps the road?,The geese do.,1 May 2020,yes\n");
  EXPECT_THAT(ReadItems(file, {}), IsRefusal("--pair-column"));
  EXPECT_EQ(OrDie(ReadItems(file, {.columns = {.pair = "question"}})).items(0).second_texts(0),
            "Who keeps the road?");
  EXPECT_EQ(OrDie(ReadItems(file, {.columns = {.text = "sentence"}})).items_size(), 1);
}

TEST(TaskSetTest, TrainingLeavesOutTheDevFileAndRefusesOtherSplits) {
  const Path train = WriteScratchFile("train.csv", "text,label\na,0\n");
  const Path folder = train.parent_path();
  const std::vector<Path> dev = {folder / "dev.csv"};
  ASSERT_OK(WriteFileAtomically(dev[0], "text,label\nb,0\n"));
  EXPECT_THAT(OrDie(ListLabelledFiles(folder, dev)).files, ElementsAre(train));
  EXPECT_THAT(ListLabelledFiles(dev[0], dev), IsRefusal("the same examples"));
  ASSERT_OK(WriteFileAtomically(folder / "test.csv", "text,label\nc,0\n"));
  EXPECT_THAT(ListLabelledFiles(folder, dev), IsRefusal("several splits"));
}

TEST(TaskSetTest, AShuffledCopyOfTheDevSetIsNotTrainedOn) {
  const ItemSurvey dev = OrDie(SurveyOf("text,label\na,0\nb,1\n"));
  EXPECT_THAT(CheckDevIsNotTrainedOn(OrDie(SurveyOf("label,text\n1,b\n0,a\n")), dev),
              IsRefusal("the same examples"));
  ASSERT_OK(CheckDevIsNotTrainedOn(OrDie(SurveyOf("text,label\na,0\nc,1\n")), dev));
}

TEST(TaskSetTest, ASampleIsSpreadOverTheFileAndAlwaysTheSame) {
  std::string table = "text,label\n";
  for (int i = 0; i < 1000; ++i) absl::StrAppend(&table, "a", i, ",", i < 500 ? "0\n" : "1\n");
  const ItemStream stream =
      OrDie(OpenItems(OrDie(ListLabelledFiles(WriteScratchFile("set.csv", table))), {}));
  const LabelledItems sample = OrDie(CollectItems(stream, 200));
  ASSERT_EQ(sample.items_size(), 200);
  const auto ones = std::ranges::count(sample.items(), "1", &Item::label);
  EXPECT_THAT(ones, testing::AllOf(testing::Gt(70), testing::Lt(130)));
  EXPECT_EQ(ContentChecksum(OrDie(CollectItems(stream, 200))), ContentChecksum(sample));
  EXPECT_EQ(OrDie(CollectItems(stream, 5000)).items_size(), 1000);
}

TEST(TaskSetTest, APassageIsStoredOnceForAllItsQuestions) {
  const std::string passage(20'000, 'a');
  const std::vector<std::string> questions(100, R"({"question": "q", "answers": []})");
  const Path file = WriteScratchFile(
      "dev.json", absl::StrCat(R"({"data": [{"paragraphs": [{"context": ")", passage,
                               R"(", "qas": [)", absl::StrJoin(questions, ","), "]}]}]}"));
  const LabelledItems items = OrDie(ReadItems(file, {.task = TASK_SQUAD2}));
  EXPECT_LT(items.SpaceUsedLong(), 10 * passage.size());
  int whole = 0;
  ASSERT_OK(StreamOf(items).for_each([&](const Item& item) {
    whole += item.second_texts(0) == passage ? 1 : 0;
    return absl::OkStatus();
  }));
  EXPECT_EQ(whole, 100);
}

TEST(PredictionsFileTest, ReplacesEarlierPredictionsAndNothingElse) {
  const std::vector<Json> predictions(2, Json{{"id", "0"}, {"prediction", "a"}, {"label", "b"}});
  const Path file = ScratchFolder() / "said.jsonl";
  ASSERT_OK(WritePredictions(file, predictions));
  ASSERT_OK(WritePredictions(file, std::span(predictions).first(1)));
  EXPECT_EQ(OrDie(ReadFile(file)), Dump(predictions[0]) + "\n");

  const std::string labelled = R"({"id":"0","text":"a","label":"b"})";
  ASSERT_OK(WriteFileAtomically(file, labelled));
  EXPECT_THAT(WritePredictions(file, predictions), IsRefusal("overwrites nothing"));
  EXPECT_EQ(OrDie(ReadFile(file)), labelled);
}

}  // namespace
}  // namespace drover
