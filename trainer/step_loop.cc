#include "trainer/step_loop.h"

#include "cluster/launch/signals.h"
#include "common/phases.h"
#include "common/stopwatch.h"
#include "dataloader/prefetcher.h"
#include "trainer/guesses.h"
#include "trainer/trace.h"

namespace drover {

absl::Status StepLoop::Run() {
  const Job& job = parts_.link.briefing().job();
  const Range steps{.begin = saved_step_ + 1, .end = TotalSteps(job) + 1};
  Prefetcher<StepInput> inputs(steps, [&](int64_t step) -> absl::StatusOr<StepInput> {
    ASSIGN_OR_RETURN(const Assignment assignment, parts_.link.GetAssignment(step));
    return BuildStepInput(job, parts_.data, parts_.hardware, step, assignment);
  });

  for (int64_t step = steps.begin;; ++step) {
    const Stopwatch stopwatch;
    parts_.link.SetActivity(step, USE_DATA, "waiting for data");
    ASSIGN_OR_RETURN(const StepInput input, inputs.Next());
    if (input.save_soon) parts_.saver.Reserve();
    ASSIGN_OR_RETURN(const Agreement agreed, Agree(step, input));
    if (agreed.stop) return SaveLast(step - 1);
    if (agreed.save) RETURN_IF_ERROR(Save(step - 1));

    Event event;
    ASSIGN_OR_RETURN(*event.mutable_step(), Train(step, input, agreed));
    event.mutable_step()->set_seconds(stopwatch.seconds());
    if (parts_.world.rank() == 0) parts_.link.Send(std::move(event));

    if (input.evaluate) RETURN_IF_ERROR(Evaluate(step, input));
    if (step == steps.end - 1) return SaveLast(step);
    if (input.save && (IsHealthy() || LocateStep(job, step).is_last_step)) {
      RETURN_IF_ERROR(Save(step));
    }
  }
}

// One small allreduce carries the orders, the signals and the step's counts to everyone.
absl::StatusOr<StepLoop::Agreement> StepLoop::Agree(int64_t step, const StepInput& input) {
  enum Slot : uint8_t { kStop, kSave, kNotReady, kTokens, kDigest, kSplitPairs, kCounts };
  const Orders orders = parts_.link.orders();
  std::vector<uint64_t> slots(kCounts + parts_.objective.measures().size());
  slots[kStop] = orders.stop() || StopSignals::requested() ? 1 : 0;
  slots[kSave] = orders.saves_requested() > saves_obeyed_ ? 1 : 0;
  slots[kNotReady] = parts_.saver.IsReady() ? 0 : 1;
  slots[kTokens] = input.tokens;
  slots[kDigest] = input.examples_digest;
  slots[kSplitPairs] = input.pairs_split_mid_sentence;
  for (const Batch& batch : input.train) {
    parts_.objective.Count(batch, /*training=*/true, std::span(slots).subspan(kCounts));
  }
  parts_.link.WaitForPeers(step);
  RETURN_IF_ERROR(parts_.world.Sum(std::span(slots)));

  Agreement agreed{.stop = slots[kStop] > 0, .counts = {slots.begin() + kCounts, slots.end()}};
  if (slots[kSave] > 0) {
    parts_.saver.Reserve();
    agreed.save = slots[kNotReady] == 0 && saved_step_ < step - 1 && IsHealthy();
  }
  if (agreed.save) saves_obeyed_ = orders.saves_requested();
  agreed.totals.set_tokens(static_cast<int64_t>(slots[kTokens]));
  agreed.totals.set_examples_digest(slots[kDigest]);
  agreed.totals.set_pairs_split_mid_sentence(static_cast<int64_t>(slots[kSplitPairs]));
  return agreed;
}

absl::StatusOr<StepReport> StepLoop::Train(int64_t step, const StepInput& input,
                                           const Agreement& agreed) {
  absl::StatusOr<StepReport> report;
  TraceIfAsked(step, [&] {
    report = parts_.trainer.Step(step, input.train, agreed.counts, [&](Use use, size_t done) {
      Announce(step, use, done, input.train.size());
      if (use == USE_PEERS) parts_.link.AddEffort(static_cast<int64_t>(input.tokens));
    });
  });
  if (report.ok()) {
    report->MergeFrom(agreed.totals);
    const at::Device device = parts_.hardware.compute.device;
    if (!device.is_cpu()) report->set_gpu_bytes(BytesInUse(device));
  } else {
    const int suspects = parts_.trainer.state().suspect_steps();
    parts_.link.SendFailure(report.status(), {.begin = step + 1 - suspects, .end = step + 1});
  }
  return report;
}

void StepLoop::TraceIfAsked(int64_t step, const std::function<void()>& work) const {
  const TraceConfig& wanted = parts_.link.briefing().job().trace();
  if (wanted.rank() != parts_.world.rank() || std::ranges::count(wanted.steps(), step) == 0) {
    work();
    return;
  }
  const Path path = parts_.run.trace(step);
  const absl::Status traced = Trace(parts_.hardware.compute.device, path, work);
  Event event;
  event.set_note(traced.ok() ? "wrote " + path.string()
                             : "warning: " + std::string(traced.message()));
  parts_.link.Send(std::move(event));
}

absl::Status StepLoop::Evaluate(int64_t step, const StepInput& input) {
  const auto progress = [&](Use use, size_t done) {
    Announce(step, use, done, input.heldout.size());
  };
  Event event;
  Evaluation& evaluation = *event.mutable_evaluation();
  ASSIGN_OR_RETURN(evaluation, parts_.trainer.Evaluate(step, input.heldout, progress));
  if (parts_.world.rank() > 0) return absl::OkStatus();

  // They are only for show, and the evaluation itself reports data that cannot be read.
  parts_.link.SetActivity(step, USE_EVALUATION, "filling in blanks");
  const std::vector<FilledBlank> blanks =
      FillHeldoutBlanks(parts_.link.briefing().job(), step, parts_.data, parts_.objective)
          .value_or(std::vector<FilledBlank>());
  evaluation.mutable_blanks()->Assign(blanks.begin(), blanks.end());
  parts_.link.Send(std::move(event));
  return absl::OkStatus();
}

void StepLoop::Announce(int64_t step, Use use, size_t done, size_t batches) const {
  if (use == USE_PEERS) {
    parts_.link.WaitForPeers(step);
  } else if (use == USE_OPTIMIZER) {
    parts_.link.SetActivity(step, use, "updating the weights");
  } else {
    const char* verb = use == USE_COMPUTE ? "training" : "evaluating";
    parts_.link.SetActivity(step, use,
                            absl::StrFormat("%s micro-batch %d of %d", verb, done + 1, batches));
  }
}

absl::Status StepLoop::Save(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  parts_.link.SetActivity(step, USE_SAVING, "copying a checkpoint");
  parts_.saver.SaveInBackground(step, parts_.trainer.state());
  saved_step_ = step;
  return absl::OkStatus();
}

absl::Status StepLoop::SaveLast(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  if (saved_step_ == step) return absl::OkStatus();
  parts_.saver.SaveInPlace(step, parts_.trainer.state());
  return FinishSaving(step);
}

// Returns once no rank has a save in flight.
absl::Status StepLoop::FinishSaving(int64_t step) {
  parts_.link.SetActivity(step, USE_SAVING, "saving");
  RETURN_IF_ERROR(parts_.saver.Finish());
  parts_.link.WaitForPeers(step);
  return parts_.world.Barrier();
}

}  // namespace drover
