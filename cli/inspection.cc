#include "cli/inspection.h"

#include "artifacts/checkpoint.h"
#include "artifacts/layout.h"
#include "cli/histogram.h"
#include "common/console.h"
#include "common/job_file.h"
#include "common/job_values.h"
#include "common/phases.h"
#include "dataloader/example_builder.h"
#include "dataloader/task/tasks.h"

namespace drover {
namespace {

constexpr const char* kHistogramKey = "document_lengths";

Json Describe(const Example& example, const Tokenizer& tokenizer) {
  std::vector<int> types(example.ids.size(), 1);
  std::fill_n(types.begin(), example.first_segment_length, 0);
  std::vector<int> positions;
  std::vector<TokenId> ids;
  std::vector<std::string> answers;
  for (const Target& target : example.targets) {
    positions.push_back(target.position);
    ids.push_back(target.id);
    answers.push_back(tokenizer.vocabulary().pieces[target.id]);
  }
  return {{"text", tokenizer.Decode(example.ids)},
          {"answers", answers},
          {"pair_label", example.pair_label == kNoLabel ? Json() : Json(example.pair_label)},
          {"ids", example.ids},
          {"types", types},
          {"target_positions", positions},
          {"target_ids", ids}};
}

// What a task's head should say of the example.
std::string Answer(const Example& example, const Dataset& data) {
  const TaskInfo& task = data.manifest().task();
  const auto [index, last, value] = example.label;
  switch (SpecOf(task.task()).head) {
    case HEAD_CLASSES:
      return task.labels(index);
    case HEAD_SPAN:
      return data.tokenizer().Decode(std::span(example.ids).subspan(index, last + 1 - index));
    case HEAD_NUMBER:
      return absl::StrFormat("%g", value);
    default:
      return absl::StrFormat("choice %d", index);
  }
}

absl::StatusOr<Json> DescribeExamples(const Dataset& data, const ExampleRecipe& recipe,
                                      const std::vector<Range>& places) {
  Json described = Json::array();
  for (const Range part : places) {
    ASSIGN_OR_RETURN(const std::vector<Example> examples,
                     ExampleBuilder(data, Split::kTrain, recipe).BuildPlaces(part));
    for (const Example& example : examples) {
      described.push_back(Describe(example, data.tokenizer()));
      if (data.manifest().has_task()) described.back()["answers"] = {Answer(example, data)};
    }
  }
  return described;
}

Json Describe(const SplitInfo& split) {
  return {{"documents", split.documents()},
          {"one_sentence_documents", split.one_sentence_documents()},
          {"sentences", split.sentences()},
          {"tokens", split.tokens()},
          {"unknown_tokens", split.unknown_tokens()},
          {"shards", split.shards_size()}};
}

absl::StatusOr<Json> DescribeCheckpoint(const RunDir& run, int64_t step) {
  ShowProgress(absl::StrFormat("checking the checkpoint of step %d", step));
  const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(run.checkpoint(step));
  if (absl::IsDataLoss(checkpoint.status())) {
    return Json{{"step", step}, {"intact", false}, {"problem", checkpoint.status().message()}};
  }
  RETURN_IF_ERROR(checkpoint.status());
  int64_t bytes = 0;
  for (const CheckpointShard& shard : checkpoint->manifest().shards()) bytes += shard.bytes();
  return Json{{"step", step},
              {"intact", true},
              {"shards", checkpoint->manifest().shards_size()},
              {"bytes", bytes}};
}

void PrintObject(const Json& object, const std::string& indent, std::string first_indent) {
  for (const auto& [key, value] : object.items()) {
    const bool list = value.is_array() && !value.empty();
    if (value.is_null() || (list && value[0].is_number())) continue;
    absl::PrintF("%s%s:", std::exchange(first_indent, indent), key);
    if (value.is_object()) {
      absl::PrintF("\n");
      PrintObject(value, indent + "  ", indent + "  ");
    } else if (key == kHistogramKey) {
      absl::PrintF("\n");
      PrintHistogram(value, indent);
    } else if (list && value[0].is_object()) {
      absl::PrintF("\n");
      for (const Json& element : value) PrintObject(element, indent + "    ", indent + "  - ");
    } else if (value.is_number_float()) {
      absl::PrintF(" %.4g\n", value.get<double>());
    } else {
      absl::PrintF(" %s\n", value.is_number() ? WithCommas(value) : Dump(value));
    }
  }
}

}  // namespace

Json DescribeCounts(const DatasetManifest& manifest) {
  const SplitInfo& train = manifest.train();
  const SplitInfo& heldout = manifest.heldout();
  Json unknown = Json::array();
  for (const UnknownTokens& tokens : manifest.unknown()) {
    unknown.push_back(
        {{"script", tokens.script()}, {"count", tokens.count()}, {"examples", tokens.examples()}});
  }
  return {{"documents", train.documents() + heldout.documents()},
          {"sentences", train.sentences() + heldout.sentences()},
          {"tokens", train.tokens() + heldout.tokens()},
          {"train", Describe(train)},
          {"heldout", Describe(heldout)},
          {"unknown", unknown}};
}

absl::StatusOr<Json> InspectDataset(const Path& folder, const ExampleRecipe& recipe,
                                    int64_t examples) {
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(folder));
  RETURN_IF_ERROR(data->Verify(INFINITY).status());
  ASSIGN_OR_RETURN(const EpochSummary epoch,
                   SummariseEpoch(ExampleBuilder(*data, Split::kTrain, recipe)));
  Json report = DescribeCounts(data->manifest());
  report["vocab_size"] = data->tokenizer().vocabulary().size();
  report["tokenizer_fingerprint"] = data->tokenizer().fingerprint();
  ASSIGN_OR_RETURN(report[kHistogramKey], DocumentLengths(*data));
  report["epoch"] = {{"length", recipe.length},
                     {"pair_task", NameOf(recipe.objective.pair_task())},
                     {"masking", NameOf(recipe.objective.masking())},
                     {"examples", epoch.examples},
                     {"mean_length", epoch.mean_length},
                     {"coverage", epoch.coverage},
                     {"split_mid_sentence", epoch.split_mid_sentence}};
  if (const TaskInfo& task = data->manifest().task(); data->manifest().has_task()) {
    report["epoch"] = {{"task", NameOf(task.task())},
                       {"length", task.length()},
                       {"examples", epoch.examples},
                       {"mean_length", epoch.mean_length}};
  }
  ASSIGN_OR_RETURN(report["examples"], DescribeExamples(*data, recipe, {Range{0, examples}}));
  return report;
}

absl::StatusOr<Json> InspectRun(const RunDir& run, int64_t step, int64_t examples) {
  ASSIGN_OR_RETURN(const JobFile file, LoadJob(run.job(), {}));
  const Job& job = file.job;
  if (step > TotalSteps(job)) {
    return BadInput("--step is %d, but the run has only %d", step, TotalSteps(job));
  }
  Json report = {{"family", NameOf(job.model().family())},
                 {"parameters", ParameterCount(job.model())},
                 {"data", job.data().path()},
                 {"total_steps", TotalSteps(job)},
                 {"checkpoints", Json::array()}};
  for (const MixedData& part : job.data().mix()) {
    report["data"] = nullptr;
    report["mix"].push_back({{"path", part.path()}, {"weight", part.weight()}});
  }
  ASSIGN_OR_RETURN(const std::vector<int64_t> saved_steps, CheckpointSteps(run));
  for (const int64_t saved : saved_steps) {
    ASSIGN_OR_RETURN(report["checkpoints"].emplace_back(), DescribeCheckpoint(run, saved));
  }
  ClearProgress();
  if (step == 0) return report;

  ASSIGN_OR_RETURN(const auto data, Dataset::Open(job.data()));
  Range places = PlacesOfStep(job, step);
  places.end = std::min(places.end, places.begin + examples);
  const ExampleRecipe recipe = ExampleRecipe::ForTraining(job, PhaseOf(job, step));
  ASSIGN_OR_RETURN(report["examples"],
                   DescribeExamples(*data, recipe, AroundSkipped(job, recipe.length, places)));
  return report;
}

void PrintReadably(const Json& report) { PrintObject(report, "", ""); }

}  // namespace drover
