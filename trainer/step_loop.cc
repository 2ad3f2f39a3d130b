#include "trainer/step_loop.h"

#include "cluster/launch/signals.h"
#include "common/phases.h"
#include "common/stopwatch.h"
#include "dataloader/prefetcher.h"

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
    parts_.link.SetActivity(step, "waiting for data", WAITING_FOR_STORAGE);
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
    parts_.objective.Count(batch, std::span(slots).subspan(kCounts));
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
  const Stopwatch computing;
  absl::StatusOr<StepReport> report =
      parts_.trainer.Step(step, input.train, agreed.counts, [&](size_t done) {
        if (done == input.train.size()) parts_.link.AddEffort(input.tokens, computing.seconds());
        Announce(step, "training", done, input.train.size());
      });
  if (report.ok()) {
    report->MergeFrom(agreed.totals);
  } else {
    const int suspects = parts_.trainer.state().suspect_steps();
    parts_.link.SendFailure(report.status(), {.begin = step + 1 - suspects, .end = step + 1});
  }
  return report;
}

absl::Status StepLoop::Evaluate(int64_t step, const StepInput& input) {
  const auto progress = [&](size_t done) {
    Announce(step, "evaluating", done, input.heldout.size());
  };
  Event event;
  ASSIGN_OR_RETURN(*event.mutable_evaluation(),
                   parts_.trainer.Evaluate(step, input.heldout, progress));
  if (parts_.world.rank() == 0) parts_.link.Send(std::move(event));
  return absl::OkStatus();
}

void StepLoop::Announce(int64_t step, const char* verb, size_t done, size_t batches) const {
  if (done == batches) {
    parts_.link.WaitForPeers(step);
  } else {
    parts_.link.SetActivity(step,
                            absl::StrFormat("%s micro-batch %d of %d", verb, done + 1, batches));
  }
}

absl::Status StepLoop::Save(int64_t step) {
  RETURN_IF_ERROR(FinishSaving(step));
  parts_.link.SetActivity(step, "copying a checkpoint");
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
  parts_.link.SetActivity(step, "saving", WAITING_FOR_STORAGE);
  RETURN_IF_ERROR(parts_.saver.Finish());
  parts_.link.WaitForPeers(step);
  return parts_.world.Barrier();
}

}  // namespace drover
