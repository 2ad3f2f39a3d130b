#include "trainer/step_loop.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "cluster/launch/signals.h"
#include "common/job/phases.h"
#include "trainer/sample_predictions.h"
#include "trainer/step_memory.h"
#include "trainer/trace.h"

namespace drover {

StepLoop::StepLoop(const RunDir& run, const Dataset& data, const Hardware& hardware,
                   Objective& objective, Trainer& trainer, Saver& saver, World& world,
                   CoordinatorClient& link)
    : job_(link.join_reply().job()),
      run_(run),
      data_(data),
      hardware_(hardware),
      objective_(objective),
      trainer_(trainer),
      saver_(saver),
      world_(world),
      link_(link),
      saved_step_(link.join_reply().resume_step()) {}

absl::Status StepLoop::Run() {
  const int64_t first = saved_step_ + 1;
  const int64_t last = TotalSteps(job_);
  Prefetcher<StepInput> inputs({first, last + 1}, [this](int64_t step) { return Load(step); });

  std::optional<absl::StatusOr<Agreement>> early;
  for (int64_t step = first; step <= last; ++step) {
    const Stopwatch since_start;
    ASSIGN_OR_RETURN(const Agreement agreed, early ? *std::move(early) : Agree(step, inputs));
    early.reset();
    const StepInput& input = agreed.input;
    if (agreed.stop) return SaveLast(step - 1);
    RETURN_IF_ERROR(SaveIfOrdered(step, agreed));

    RETURN_IF_ERROR(Train(step, agreed, since_start, [&] {
      if (!AgreesEarly(step, input)) return;
      early = Agree(step + 1, inputs);
      link_.SetWaitingForPeers(step);
    }));
    if (input.evaluate) RETURN_IF_ERROR(Evaluate(step, input));
    if (input.save && step < last && IsWorthSaving(step)) RETURN_IF_ERROR(Save(step));
  }
  return SaveLast(last);
}

absl::StatusOr<StepInput> StepLoop::Load(int64_t step) const {
  try {
    ASSIGN_OR_RETURN(const Assignment assignment, link_.GetAssignment(step));
    return BuildStepInput(job_, data_, hardware_, step, assignment);
  } catch (const std::bad_alloc&) {
    return BadInput("out of memory for the examples of step %d. %s", step, kStepMemoryRemedy);
  }
}

// One small allreduce carries the orders, the signals and the step's counts to everyone.
absl::StatusOr<StepLoop::Agreement> StepLoop::Agree(int64_t step, Prefetcher<StepInput>& inputs) {
  link_.SetActivity(step, USE_DATA, "waiting for data");
  ASSIGN_OR_RETURN(StepInput input, inputs.Next());
  if (input.save_soon) saver_.Reserve();

  enum Slot : uint8_t { kStop, kSave, kNotReady, kTokens, kDigest, kSplitPairs, kCounts };
  const ControlRequests orders = link_.orders();
  std::vector<uint64_t> slots(kCounts);
  slots[kStop] = orders.stop() || StopSignals::requested() ? 1 : 0;
  slots[kSave] = orders.saves_requested() > saves_obeyed_ ? 1 : 0;
  slots[kNotReady] = saver_.IsReady() ? 0 : 1;
  slots[kTokens] = input.tokens;
  slots[kDigest] = input.examples_digest;
  slots[kSplitPairs] = input.pairs_split_mid_sentence;
  const std::vector<uint64_t> own_counts = TrainingCounts(objective_, input.train);
  slots.insert(slots.end(), own_counts.begin(), own_counts.end());

  link_.SetWaitingForPeers(step);
  RETURN_IF_ERROR(world_.Sum(std::span(slots)));

  Agreement agreed{.input = std::move(input),
                   .stop = slots[kStop] > 0,
                   .save_ordered = slots[kSave] > 0,
                   .ready_to_save = slots[kNotReady] == 0,
                   .saves_requested = orders.saves_requested(),
                   .counts = {slots.begin() + kCounts, slots.end()}};
  agreed.totals.set_tokens(static_cast<int64_t>(slots[kTokens]));
  agreed.totals.set_examples_digest(slots[kDigest]);
  agreed.totals.set_pairs_split_mid_sentence(static_cast<int64_t>(slots[kSplitPairs]));
  return agreed;
}

// An evaluation or a save comes between the two steps, and an order must not wait behind it.
bool StepLoop::AgreesEarly(int64_t step, const StepInput& input) const {
  return hardware_.compute.fast_gpu() && step < TotalSteps(job_) && !input.evaluate && !input.save;
}

absl::Status StepLoop::SaveIfOrdered(int64_t step, const Agreement& agreed) {
  if (!agreed.save_ordered) return absl::OkStatus();
  saver_.Reserve();
  if (!agreed.ready_to_save || saved_step_ == step - 1 || !IsHealthy()) return absl::OkStatus();
  saves_obeyed_ = agreed.saves_requested;
  return Save(step - 1);
}

absl::Status StepLoop::Train(int64_t step, const Agreement& agreed, const Stopwatch& since_start,
                             const std::function<void()>& meanwhile) {
  const StepInput& input = agreed.input;
  const auto progress = [&](TimeCategory use, size_t done) {
    Announce(step, use, done, input.train.size());
    if (use == USE_PEERS) link_.AddComputeTotals(static_cast<int64_t>(input.tokens));
  };
  absl::StatusOr<StepReport> report;
  TraceIfAsked(
      step, [&] { report = trainer_.Step(step, input.train, agreed.counts, progress, meanwhile); });
  if (!report.ok()) {
    const int suspects = trainer_.state().suspect_steps();
    link_.SendFailure(report.status(), {.begin = step + 1 - suspects, .end = step + 1});
    return report.status();
  }
  if (world_.rank() > 0) return absl::OkStatus();

  report->MergeFrom(agreed.totals);
  const at::Device device = hardware_.compute.device;
  if (!device.is_cpu()) report->set_gpu_bytes(BytesInUse(device));
  report->set_seconds(since_start.seconds());
  Event event;
  *event.mutable_step() = *std::move(report);
  link_.Send(std::move(event));
  return absl::OkStatus();
}

absl::Status StepLoop::Evaluate(int64_t step, const StepInput& input) {
  size_t batches = 0;
  for (const HeldoutBatches& set : input.heldout) batches += set.batches.size();
  const auto progress = [&](TimeCategory use, size_t done) { Announce(step, use, done, batches); };
  Event event;
  Evaluation& evaluation = *event.mutable_evaluation();
  ASSIGN_OR_RETURN(evaluation, trainer_.Evaluate(step, input.heldout, progress));
  // No later step would show that the last update ruined the weights.
  const auto is_finite = [](const auto& measure) { return std::isfinite(measure.second); };
  if (step == TotalSteps(job_) && !std::ranges::all_of(evaluation.measures(), is_finite)) {
    absl::Status diverged = Diverged("the last held-out scores are not finite");
    link_.SendFailure(diverged, {.begin = step, .end = step + 1});
    return diverged;
  }
  if (world_.rank() > 0) return absl::OkStatus();

  // Blanks are only for show, and the evaluation itself reports data that cannot be read.
  link_.SetActivity(step, USE_EVALUATION, "filling in blanks");
  if (const auto blanks = FillHeldoutBlanks(job_, step, data_, objective_); blanks.ok()) {
    evaluation.mutable_blanks()->Assign(blanks->begin(), blanks->end());
  }
  link_.Send(std::move(event));
  return absl::OkStatus();
}

absl::Status StepLoop::Save(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  link_.SetActivity(step, USE_SAVING, "copying a checkpoint");
  saver_.SaveInBackground(step, trainer_.state());
  saved_step_ = step;
  return absl::OkStatus();
}

absl::Status StepLoop::SaveLast(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  if (saved_step_ == step) return absl::OkStatus();
  saver_.SaveInPlace(step, trainer_.state());
  return FinishSaving(step);
}

// Returns once no rank has a save in flight.
absl::Status StepLoop::FinishSaving(int64_t step) {
  link_.SetActivity(step, USE_SAVING, "saving");
  RETURN_IF_ERROR(saver_.Finish());
  link_.SetWaitingForPeers(step);
  return world_.Barrier();
}

bool StepLoop::IsWorthSaving(int64_t step) const {
  return IsHealthy() || LocateStep(job_, step).is_last_step;
}

void StepLoop::TraceIfAsked(int64_t step, const std::function<void()>& work) const {
  const TraceConfig& wanted = job_.trace();
  if (wanted.rank() != world_.rank() || std::ranges::count(wanted.steps(), step) == 0) {
    work();
    return;
  }
  const Path path = run_.trace(step);
  const absl::Status traced = Trace(hardware_.compute.device, path, work);
  link_.Note(traced.ok() ? "wrote " + path.string() : "warning: " + std::string(traced.message()));
}

void StepLoop::Announce(int64_t step, TimeCategory use, size_t done, size_t batches) const {
  if (use == USE_PEERS) {
    link_.SetWaitingForPeers(step);
  } else if (use == USE_OPTIMIZER) {
    link_.SetActivity(step, use, "updating the weights");
  } else {
    const char* verb = use == USE_COMPUTE ? "training" : "evaluating";
    link_.SetActivity(step, use,
                      absl::StrFormat("%s micro-batch %d of %d", verb, done + 1, batches));
  }
}

}  // namespace drover
