#include "cli/report/inspection.h"

#include <array>
#include <bit>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/checkpoint/last_save.h"
#include "artifacts/checkpoint/rollbacks.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/data_sources.h"
#include "common/job/job_values.h"
#include "common/job/phases.h"
#include "coordinator/checkpoint/retention.h"
#include "coordinator/resume/settings.h"
#include "dataloader/example_builder.h"
#include "dataloader/job_data.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/tokenizer/load.h"
#include "dataloader/training_order.h"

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

// Describes the training examples in `ranges`.
absl::StatusOr<Json> DescribeExamples(const Dataset& data, const ExampleSpec& spec,
                                      const std::vector<WindowRange>& ranges) {
  Json described = Json::array();
  ASSIGN_OR_RETURN(const std::vector<Example> examples,
                   ExampleBuilder(data, Split::kTrain, spec).Build(ranges));
  for (const Example& example : examples) {
    if (!data.manifest().has_task()) {
      described.push_back(Describe(example, data.tokenizer()));
      continue;
    }
    Example text_only = example;
    text_only.targets.clear();  // They are classes, not tokens.
    described.push_back(Describe(text_only, data.tokenizer()));
    const TaskInfo& task = data.manifest().task();
    described.back()["answers"] = {
        ReaderOf(task.task()).DescribeLabel(example, task, data.tokenizer())};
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

// Returns a histogram of the training documents' lengths, with bins of 1 token, 2 to 3, 4 to 7 and
// so on. It reads every shard. A document that continues in the next shard counts once.
absl::StatusOr<Json> DocumentLengths(const Dataset& data) {
  std::array<int64_t, 64> counts{};  // Indexed by the bit width of a document's length.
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
    const int64_t min_tokens = int64_t{1} << (bits - 1);
    lengths.push_back({{"min_tokens", min_tokens},
                       {"max_tokens", (2 * min_tokens) - 1},
                       {"documents", counts[bits]}});
  }
  return lengths;
}

// Verifies and describes the checkpoint of `step`. Returns JSON null if it no longer exists.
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

// Returns an error if the checkpoint that the run last recorded as saved has been lost.
absl::Status CheckLatestCheckpointExists(const RunDir& run) {
  ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(run));
  ASSIGN_OR_RETURN(const int64_t step, LastSavedStep(run, rollbacks));
  if (step == 0 || Exists(run.checkpoint(step))) return absl::OkStatus();
  return Checkpoint::OpenLatest(run).status();
}

// Checks that the run's tokenizer loads, and is the one that the newest checkpoint was trained
// with.
absl::Status CheckTokenizer(const RunDir& run, std::span<const int64_t> saved_steps) {
  if (saved_steps.empty()) return absl::OkStatus();
  const CheckpointManifest newest =
      ReadCheckpointManifest(run.checkpoint(saved_steps.back())).value_or(CheckpointManifest());
  return LoadTokenizer(run.tokenizer(), newest.tokenizer_fingerprint()).status();
}

// Returns a message for each lost or damaged file of the run, other than damaged checkpoints.
Json OtherProblems(const RunDir& run, const Job& job, std::span<const int64_t> saved_steps) {
  std::vector<absl::Status> checks = {CheckLatestCheckpointExists(run),
                                      CheckTokenizer(run, saved_steps)};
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

absl::StatusOr<Json> InspectDataset(const Path& folder, const ExampleSpec& spec, int64_t examples) {
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(folder));
  RETURN_IF_ERROR(data->Verify(INFINITY).status());
  const ExampleBuilder builder(*data, Split::kTrain, spec);
  ASSIGN_OR_RETURN(const EpochSummary epoch, SummarizeEpoch(builder, builder.order()));
  Json report = DescribeCounts(data->manifest());
  report["vocab_size"] = data->tokenizer().vocabulary().size();
  report["tokenizer_fingerprint"] = data->tokenizer().fingerprint();
  ASSIGN_OR_RETURN(report["document_lengths"], DocumentLengths(*data));
  report["epoch"] = {{"length", spec.length},
                     {"pair_task", NameOf(spec.objective.pair_task())},
                     {"masking", NameOf(spec.objective.masking())},
                     {"examples", epoch.examples},
                     {"mean_length", epoch.mean_length},
                     {"coverage", epoch.coverage},
                     {"split_mid_sentence", epoch.split_mid_sentence},
                     {"labelled_pairs", epoch.labelled_pairs}};
  if (const TaskInfo& task = data->manifest().task(); data->manifest().has_task()) {
    report["epoch"] = {{"task", NameOf(task.task())},
                       {"length", task.length()},
                       {"examples", epoch.examples},
                       {"mean_length", epoch.mean_length}};
  }
  ASSIGN_OR_RETURN(report["examples"],
                   DescribeExamples(*data, spec, builder.order().Slice({0, examples})));
  return report;
}

absl::StatusOr<Json> InspectRun(const RunDir& run, int64_t step, int64_t examples) {
  ASSIGN_OR_RETURN(const Job job, CurrentJob(run));
  if (step > TotalSteps(job)) {
    return BadInput("--step is %d, but the run has only %d", step, TotalSteps(job));
  }
  Json report = {{"family", NameOf(job.model().family())},
                 {"parameters", ParameterCount(job.model())},
                 {"data", MainData(job).path()},
                 {"total_steps", TotalSteps(job)},
                 {"checkpoints", Json::array()}};
  for (const DataSource main = MainData(job); const MixedData& part : main.mix()) {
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

  if (const int64_t fork_step = job.data().start().after_step(); step <= fork_step) {
    return BadInput(
        "the steps up to %d read other data, before this run was forked. Inspect its parent.",
        fork_step);
  }
  ASSIGN_OR_RETURN(const JobData data, JobData::Open(job));
  Range indices = SamplesOfStep(job, step);
  indices.end = std::min(indices.end, indices.begin + examples);
  const ExampleSpec spec = ExampleSpec::ForTraining(job, PhaseOf(job, step));
  ASSIGN_OR_RETURN(
      report["examples"],
      DescribeExamples(*data.train, spec,
                       TrainingOrder(job, data.train->info(Split::kTrain)).Slice(step, indices)));
  return report;
}

}  // namespace drover
