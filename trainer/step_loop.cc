#include "trainer/step_loop.h"

#include <torch/csrc/autograd/profiler_kineto.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <set>

#include "cluster/launch/signals.h"
#include "common/job/heads.h"
#include "common/job/phases.h"
#include "trainer/replica_check.h"
#include "trainer/sample_predictions.h"

namespace drover {
namespace {

// Runs `work` under LibTorch's profiler, and writes a Chrome trace of its TraceRanges, ATen calls
// and GPU kernels to `path`. `work` runs even if the trace cannot be written.
absl::Status RunWithProfiler(at::Device device, const Path& path,
                             const std::function<void()>& work) {
  namespace profiler = torch::autograd::profiler;
  using torch::profiler::impl::ActivityType;
  const torch::profiler::impl::ProfilerConfig config(torch::profiler::impl::ProfilerState::KINETO,
                                                     /*report_input_shapes=*/true);
  std::set<ActivityType> activities = {ActivityType::CPU};
  if (device.is_cuda()) activities.insert(ActivityType::CUDA);
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  work();
  RemoveRecursively(path).IgnoreError();
  profiler::disableProfiler()->save(path);
  return Exists(path) ? absl::OkStatus() : Failure("could not write %s", path.string());
}

}  // namespace

StepLoop::StepLoop(const RunDir& run, const JobData& data, const Hardware& hardware,
                   Objective& objective, Trainer& trainer, Saver& saver, World& world,
                   CoordinatorClient& client)
    : job_(client.join_reply().job()),
      run_(run),
      data_(data),
      hardware_(hardware),
      objective_(objective),
      trainer_(trainer),
      saver_(saver),
      world_(world),
      client_(client),
      saved_step_(client.join_reply().resume_step()) {}

absl::Status StepLoop::Run() {
  const int64_t first = saved_step_ + 1;
  const int64_t last = TotalSteps(job_);
  Prefetcher<StepInput> inputs({first, last + 1}, [this](int64_t step) { return Load(step); });

  std::optional<absl::StatusOr<SyncedStep>> next_synced;
  for (int64_t step = first; step <= last; ++step) {
    Stopwatch since_start;
    ASSIGN_OR_RETURN(const SyncedStep synced,
                     next_synced ? *std::move(next_synced) : SyncStep(step, inputs));
    next_synced.reset();
    const StepInput& input = synced.input;
    if (synced.stop) return SaveLast(step - 1);
    RETURN_IF_ERROR(SaveIfRequested(step, synced));
    if (input.evaluate_before) {
      RETURN_IF_ERROR(Evaluate(step - 1, input));
      since_start.Lap();
    }

    RETURN_IF_ERROR(Train(step, synced, since_start, [&] {
      if (!SyncsNextStepEarly(step, input)) return;
      next_synced = SyncStep(step + 1, inputs);
      client_.SetWaitingForPeers(step);
    }));
    if (input.evaluate) RETURN_IF_ERROR(Evaluate(step, input));
    if (input.save && step < last && IsWorthSaving(step)) RETURN_IF_ERROR(Save(step));
  }
  return SaveLast(last);
}

absl::StatusOr<StepInput> StepLoop::Load(int64_t step) const {
  try {
    ASSIGN_OR_RETURN(const Assignment assignment, client_.GetAssignment(step));
    return BuildStepInput(job_, data_, hardware_, step, assignment);
  } catch (const std::bad_alloc&) {
    return OutOfMemory(
        absl::StrFormat("out of memory for the examples of step %d. %s", step, kStepMemoryRemedy));
  }
}

absl::StatusOr<StepLoop::SyncedStep> StepLoop::SyncStep(int64_t step,
                                                        Prefetcher<StepInput>& inputs) {
  client_.SetActivity(step, TIME_CATEGORY_DATA, "waiting for data");
  ASSIGN_OR_RETURN(StepInput input, inputs.Next());
  if (input.save_soon) saver_.Reserve();

  enum Slot : uint8_t { kStop, kSave, kNotReady, kTokens, kDigest, kSplitPairs, kCounts };
  const ControlRequests requests = client_.control_requests();
  std::vector<uint64_t> slots(kCounts);
  slots[kStop] = requests.stop() || StopSignals::requested() ? 1 : 0;
  slots[kSave] = requests.saves_requested() > saves_handled_ ? 1 : 0;
  slots[kNotReady] = saver_.IsReady() ? 0 : 1;
  slots[kTokens] = input.tokens;
  slots[kDigest] = input.examples_digest;
  slots[kSplitPairs] = input.pairs_split_mid_sentence;
  const std::vector<uint64_t> local_counts = TrainingCounts(objective_, input.train);
  slots.insert(slots.end(), local_counts.begin(), local_counts.end());

  client_.SetWaitingForPeers(step);
  RETURN_IF_ERROR(world_.AllReduceSum(std::span(slots)));

  SyncedStep synced{.input = std::move(input),
                    .stop = slots[kStop] > 0,
                    .save_requested = slots[kSave] > 0,
                    .ready_to_save = slots[kNotReady] == 0,
                    .saves_requested = requests.saves_requested(),
                    .counts = {slots.begin() + kCounts, slots.end()}};
  synced.totals.set_tokens(static_cast<int64_t>(slots[kTokens]));
  synced.totals.set_examples_digest(slots[kDigest]);
  synced.totals.set_pairs_split_mid_sentence(static_cast<int64_t>(slots[kSplitPairs]));
  return synced;
}

// A step that evaluates or saves does not sync early: a control request that arrived during that
// work would then wait for one more step.
bool StepLoop::SyncsNextStepEarly(int64_t step, const StepInput& input) const {
  return hardware_.compute.fast_gpu() && step < TotalSteps(job_) && !input.evaluate && !input.save;
}

absl::Status StepLoop::SaveIfRequested(int64_t step, const SyncedStep& synced) {
  if (!synced.save_requested) return absl::OkStatus();
  saver_.Reserve();
  if (!synced.ready_to_save || saved_step_ == step - 1 || !IsHealthy()) return absl::OkStatus();
  saves_handled_ = synced.saves_requested;
  return Save(step - 1);
}

absl::Status StepLoop::Train(int64_t step, const SyncedStep& synced, const Stopwatch& since_start,
                             const std::function<void()>& while_waiting) {
  const StepInput& input = synced.input;
  const auto progress = [&](TimeCategory category, size_t done) {
    ReportProgress(step, category, done, input.train.size());
    if (category == TIME_CATEGORY_PEERS && done == input.train.size())
      client_.AddComputeTotals(static_cast<int64_t>(input.tokens));
  };
  absl::StatusOr<StepReport> report;
  TraceIfRequested(step, [&] {
    report = trainer_.Step(step, input.train, synced.counts, progress, while_waiting);
  });
  if (!report.ok()) {
    const int suspects = trainer_.state().suspect_steps();
    client_.SendFailure(report.status(), {.begin = step + 1 - suspects, .end = step + 1});
    return report.status();
  }
  if (world_.rank() > 0) return absl::OkStatus();

  report->MergeFrom(synced.totals);
  const at::Device device = hardware_.compute.device;
  if (!device.is_cpu()) report->set_gpu_bytes(BytesInUse(device));
  report->set_seconds(since_start.seconds());
  Event event;
  *event.mutable_step() = *std::move(report);
  client_.Send(std::move(event));
  return absl::OkStatus();
}

absl::Status StepLoop::Evaluate(int64_t step, const StepInput& input) {
  if (!input.heldout.empty()) RETURN_IF_ERROR(EvaluateSet(step, "", input.heldout));
  if (input.named_sets.empty()) return absl::OkStatus();
  // As in `drover eval`, a set's context gain is over its own token frequencies.
  for (int i = 0; i < std::ssize(input.named_sets); ++i) {
    objective_.SetUnigramLosses(data_.named_sets[i]->unigram_losses());
    RETURN_IF_ERROR(EvaluateSet(step, job_.evaluation().data(i).name(), {&input.named_sets[i], 1}));
  }
  objective_.SetUnigramLosses(data_.train->unigram_losses());
  return absl::OkStatus();
}

absl::Status StepLoop::EvaluateSet(int64_t step, const std::string& name,
                                   std::span<const HeldoutBatches> parts) {
  size_t batches = 0;
  for (const HeldoutBatches& set : parts) batches += set.batches.size();
  const auto progress = [&](TimeCategory category, size_t done) {
    ReportProgress(step, category, done, batches);
  };
  Event event;
  Evaluation& evaluation = *event.mutable_evaluation();
  ASSIGN_OR_RETURN(evaluation, trainer_.Evaluate(step, parts, progress));
  evaluation.set_name(name);
  // No later training step would reveal that the final update ruined the weights, so check here.
  const auto is_finite = [](const auto& metric) { return std::isfinite(metric.second); };
  if (step == TotalSteps(job_) && !std::ranges::all_of(evaluation.metrics(), is_finite)) {
    absl::Status diverged = Diverged("the last held-out scores are not finite");
    client_.SendFailure(diverged, {.begin = step, .end = step + 1});
    return diverged;
  }
  if (world_.rank() > 0) return absl::OkStatus();

  // The sample predictions are only for display, so an error in them is ignored. The evaluation
  // itself reports data that cannot be read.
  if (name.empty() && !HasTaskHead(job_.model())) {
    client_.SetActivity(step, TIME_CATEGORY_EVALUATION, "filling in blanks");
    if (const auto blanks = MakeSamplePredictions(job_, *data_.train, objective_); blanks.ok()) {
      evaluation.mutable_sample_predictions()->Assign(blanks->begin(), blanks->end());
    }
  }
  client_.Send(std::move(event));
  return absl::OkStatus();
}

absl::Status StepLoop::Save(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  const Stopwatch stall;
  RETURN_IF_ERROR(CheckReplicas(step));
  client_.SetActivity(step, TIME_CATEGORY_SAVING, "copying a checkpoint");
  saver_.SaveInBackground(step, trainer_.state(), stall);
  saved_step_ = step;
  return absl::OkStatus();
}

absl::Status StepLoop::SaveLast(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  if (saved_step_ == step) return absl::OkStatus();
  RETURN_IF_ERROR(CheckReplicas(step));
  saver_.SaveInPlace(step, trainer_.state());
  return FinishSaving(step);
}

absl::Status StepLoop::FinishSaving(int64_t step) {
  client_.SetActivity(step, TIME_CATEGORY_SAVING, "saving");
  RETURN_IF_ERROR(saver_.Finish());
  client_.SetWaitingForPeers(step);
  return world_.Barrier();
}

absl::Status StepLoop::CheckReplicas(int64_t step) {
  // The reference optimizer's sums are LibTorch's, whose rounding may differ between healthy nodes.
  if (world_.size() == 1 || hardware_.compute.reference) return absl::OkStatus();
  client_.SetActivity(step, TIME_CATEGORY_SAVING, "computing its weights' checksum");
  const std::string checksum = ReplicaChecksum(saver_.buffers());
  client_.SetWaitingForPeers(step);
  return CompareReplicas(world_, checksum, step);
}

bool StepLoop::IsWorthSaving(int64_t step) const {
  return IsHealthy() || LocateStep(job_, step).is_last_step;
}

void StepLoop::TraceIfRequested(int64_t step, const std::function<void()>& work) const {
  const TraceConfig& wanted = job_.trace();
  if (wanted.rank() != world_.rank() || std::ranges::count(wanted.steps(), step) == 0) {
    work();
    return;
  }
  const Path path = run_.trace(step);
  const absl::Status traced = RunWithProfiler(hardware_.compute.device, path, work);
  client_.Note(traced.ok() ? "wrote " + path.string()
                           : "warning: " + std::string(traced.message()));
}

void StepLoop::ReportProgress(int64_t step, TimeCategory category, size_t done,
                              size_t batches) const {
  if (category == TIME_CATEGORY_PEERS) {
    client_.SetWaitingForPeers(step);
  } else if (category == TIME_CATEGORY_OPTIMIZER) {
    client_.SetActivity(step, category, "updating the weights");
  } else {
    const char* verb = category == TIME_CATEGORY_COMPUTE ? "training" : "evaluating";
    client_.SetActivity(step, category,
                        absl::StrFormat("%s micro-batch %d of %d", verb, done + 1, batches));
  }
}

}  // namespace drover
