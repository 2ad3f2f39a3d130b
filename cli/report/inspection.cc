#include "cli/report/inspection.h"

#include <array>
#include <bit>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/checkpoint/last_save.h"
#include "artifacts/checkpoint/rollbacks.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "common/job/phases.h"
#include "coordinator/checkpoint/kept_checkpoints.h"
#include "coordinator/resume/settings.h"
#include "dataloader/example_builder.h"
#include "dataloader/task/tasks.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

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

absl::StatusOr<Json> DescribeExamples(const Dataset& data, const ExampleSpec& recipe,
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

// How many of the training documents have 1 token, 2 to 3, 4 to 7 and so on. It reads every shard.
absl::StatusOr<Json> DocumentLengths(const Dataset& data) {
  std::array<int64_t, 64> counts{};  // By the bits in the length.
  const SplitInfo& train = data.info(Split::kTrain);
  int64_t current = 0;
  uint64_t length = 0;
  for (int i = 0; i < train.shards_size(); ++i) {
    ShowProgress("measuring " + train.shards(i).file());
    ASSIGN_OR_RETURN(const auto shard, data.OpenShard(Split::kTrain, i));
    for (int64_t k = 0; k < shard->documents(); ++k) {
      const int64_t number = train.shards(i).first_document() + k;
      if (std::exchange(current, number) != number)
        ++counts[std::bit_width(std::exchange(length, 0))];
      length += shard->Document(k).size();
    }
  }
  ++counts[std::bit_width(length)];
  ClearProgress();

  Json lengths = Json::array();
  for (int64_t bits = 1, left = train.documents(); left > 0; left -= counts[bits++]) {
    if (counts[bits] == 0 && lengths.empty()) continue;
    const int64_t least = int64_t{1} << (bits - 1);
    lengths.push_back(
        {{"min_tokens", least}, {"max_tokens", (2 * least) - 1}, {"documents", counts[bits]}});
  }
  return lengths;
}

// Null if it is gone.
absl::StatusOr<Json> DescribeCheckpoint(const RunDir& run, int64_t step) {
  ShowProgress(absl::StrFormat("checking the checkpoint of step %d", step));
  const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(run.checkpoint(step));
  if (IsDamaged(checkpoint.status())) {
    if (!Exists(run.checkpoint(step))) return Json();  // A live run has just pruned it.
    return Json{{"step", step}, {"intact", false}, {"problem", checkpoint.status().message()}};
  }
  RETURN_IF_ERROR(checkpoint.status());
  int64_t bytes = 0;
  for (const CheckpointShard& shard : checkpoint->manifest().shards()) bytes += shard.bytes();
  return Json{{"step", step},
              {"intact", true},
              {"kept", IsKept(run, step).value_or(false)},
              {"shards", checkpoint->manifest().shards_size()},
              {"bytes", bytes}};
}

absl::Status CheckLatestIsThere(const RunDir& run) {
  ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(run));
  ASSIGN_OR_RETURN(const int64_t step, LastSavedStep(run, rollbacks));
  if (step == 0 || Exists(run.checkpoint(step))) return absl::OkStatus();
  return Checkpoint::OpenLatest(run).status();
}

absl::Status CheckTokenizer(const RunDir& run, std::span<const int64_t> saved_steps) {
  if (saved_steps.empty()) return absl::OkStatus();
  const CheckpointManifest newest =
      ReadCheckpointManifest(run.checkpoint(saved_steps.back())).value_or(CheckpointManifest());
  return LoadTokenizer(run.tokenizer(), newest.tokenizer_fingerprint()).status();
}

// What is lost or damaged, apart from the checkpoints that are there.
Json OtherProblems(const RunDir& run, const Job& job, std::span<const int64_t> saved_steps) {
  std::vector<absl::Status> checks = {CheckLatestIsThere(run), CheckTokenizer(run, saved_steps)};
  if (job.model().has_from()) checks.push_back(ReadPinnedWeights(run.initial_weights()).status());
  if (job.has_distill()) checks.push_back(ReadPinnedWeights(run.teacher_weights()).status());
  Json problems = Json::array();
  for (const absl::Status& check : checks) {
    if (!check.ok()) problems.push_back(check.message());
  }
  return problems;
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
  return {{"documents", train.documents() + heldout.documents() - manifest.document_cuts()},
          {"sentences", train.sentences() + heldout.sentences()},
          {"tokens", train.tokens() + heldout.tokens()},
          {"train", Describe(train)},
          {"heldout", Describe(heldout)},
          {"unknown", unknown}};
}

absl::StatusOr<Json> InspectDataset(const Path& folder, const ExampleSpec& recipe,
                                    int64_t examples) {
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(folder));
  RETURN_IF_ERROR(data->Verify(INFINITY).status());
  ASSIGN_OR_RETURN(const EpochSummary epoch,
                   SummariseEpoch(ExampleBuilder(*data, Split::kTrain, recipe)));
  Json report = DescribeCounts(data->manifest());
  report["vocab_size"] = data->tokenizer().vocabulary().size();
  report["tokenizer_fingerprint"] = data->tokenizer().fingerprint();
  ASSIGN_OR_RETURN(report["document_lengths"], DocumentLengths(*data));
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
  ASSIGN_OR_RETURN(const Job job, CurrentJob(run));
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
    ASSIGN_OR_RETURN(Json checkpoint, DescribeCheckpoint(run, saved));
    if (!checkpoint.is_null()) report["checkpoints"].push_back(std::move(checkpoint));
  }
  report["problems"] = OtherProblems(run, job, saved_steps);
  ClearProgress();
  if (step == 0) return report;

  ASSIGN_OR_RETURN(const auto data, Dataset::Open(job.data()));
  Range places = PlacesOfStep(job, step);
  places.end = std::min(places.end, places.begin + examples);
  const ExampleSpec recipe = ExampleSpec::ForTraining(job, PhaseOf(job, step));
  ASSIGN_OR_RETURN(report["examples"],
                   DescribeExamples(*data, recipe, AroundSkipped(job, recipe.length, places)));
  return report;
}

}  // namespace drover
