#include "trainer/step_loop.h"

#include "common/phases.h"
#include "common/stopwatch.h"
#include "dataloader/prefetcher.h"
#include "trainer/weights.h"

namespace drover {

absl::Status StepLoop::Run() {
  const Job& job = parts_.link.briefing().job();
  const Range steps{.begin = saved_step_ + 1, .end = TotalSteps(job) + 1};
  Prefetcher<StepInput> inputs(steps, [&](int64_t step) -> absl::StatusOr<StepInput> {
    ASSIGN_OR_RETURN(const Assignment assignment, parts_.link.GetAssignment(step));
    return BuildStepInput(job, parts_.data, parts_.hardware, step, assignment);
  });

  for (int64_t step = steps.begin; step < steps.end; ++step) {
    const Stopwatch stopwatch;
    parts_.link.SetActivity(step, "waiting for data");
    ASSIGN_OR_RETURN(const StepInput input, inputs.Next());
    ASSIGN_OR_RETURN(const Agreement agreed, Agree(step, input));
    if (agreed.save || agreed.stop) RETURN_IF_ERROR(Save(step - 1));
    if (agreed.stop) break;

    Event event;
    ASSIGN_OR_RETURN(*event.mutable_step(), Train(step, input, agreed));
    event.mutable_step()->set_seconds(stopwatch.seconds());
    if (parts_.world.rank() == 0) parts_.link.Send(std::move(event));

    if (input.evaluate) RETURN_IF_ERROR(Evaluate(step, input));
    if (input.save && (IsHealthy() || step == steps.end - 1)) RETURN_IF_ERROR(Save(step));
  }
  return absl::OkStatus();
}

// One small allreduce carries rank 0's orders and the step's counts to everyone.
absl::StatusOr<StepLoop::Agreement> StepLoop::Agree(int64_t step, const StepInput& input) {
  enum Slot : uint8_t { kStop, kSave, kTokens, kDigest, kSplitPairs, kCounts };
  const Orders orders = parts_.link.orders();
  // An order waits until there is something new and healthy to save.
  const bool save_now =
      orders.saves_requested() > saves_obeyed_ && saved_step_ < step - 1 && IsHealthy();
  if (save_now) saves_obeyed_ = orders.saves_requested();
  std::vector<uint64_t> slots(kCounts + parts_.objective.measures().size());
  slots[kStop] = orders.stop() ? 1 : 0;
  slots[kSave] = save_now ? 1 : 0;
  slots[kTokens] = input.tokens;
  slots[kDigest] = input.examples_digest;
  slots[kSplitPairs] = input.pairs_split_mid_sentence;
  for (const Batch& batch : input.train) {
    parts_.objective.Count(batch, std::span(slots).subspan(kCounts));
  }
  parts_.link.SetActivity(step, Link::kWaitingForPeers);
  RETURN_IF_ERROR(parts_.world.Sum(std::span(slots)));

  Agreement agreed{.stop = slots[kStop] > 0,
                   .save = slots[kSave] > 0,
                   .counts = {slots.begin() + kCounts, slots.end()}};
  agreed.totals.set_tokens(static_cast<int64_t>(slots[kTokens]));
  agreed.totals.set_examples_digest(slots[kDigest]);
  agreed.totals.set_pairs_split_mid_sentence(static_cast<int64_t>(slots[kSplitPairs]));
  return agreed;
}

absl::StatusOr<StepReport> StepLoop::Train(int64_t step, const StepInput& input,
                                           const Agreement& agreed) {
  ASSIGN_OR_RETURN(StepReport report,
                   parts_.trainer.Step(step, input.train, agreed.counts,
                                       Announce(step, "training", input.train.size())));
  report.MergeFrom(agreed.totals);
  return report;
}

absl::Status StepLoop::Evaluate(int64_t step, const StepInput& input) {
  Event event;
  ASSIGN_OR_RETURN(*event.mutable_evaluation(),
                   parts_.trainer.Evaluate(step, input.heldout,
                                           Announce(step, "evaluating", input.heldout.size())));
  if (parts_.world.rank() == 0) parts_.link.Send(std::move(event));
  return absl::OkStatus();
}

Trainer::Progress StepLoop::Announce(int64_t step, const char* verb, size_t batches) const {
  return [=, this](size_t done) {
    parts_.link.SetActivity(step, done == batches ? Link::kWaitingForPeers
                                                  : absl::StrFormat("%s micro-batch %d of %d", verb,
                                                                    done + 1, batches));
  };
}

absl::Status StepLoop::Save(int64_t step) {
  if (std::exchange(saved_step_, step) == step) return absl::OkStatus();
  parts_.link.SetActivity(step, "saving");
  const Stopwatch stopwatch;
  Event event;
  ShardWritten& written = *event.mutable_shard_written();
  ASSIGN_OR_RETURN(*written.mutable_shard(),
                   SaveCheckpointShard(parts_.model, parts_.trainer.moments(),
                                       parts_.run.partial_checkpoint(step, parts_.attempt),
                                       parts_.world.rank(), parts_.world.size()));
  written.set_step(step);
  written.set_seconds(stopwatch.seconds());
  *written.mutable_state() = parts_.trainer.state();
  parts_.link.Send(std::move(event));
  return absl::OkStatus();
}

}  // namespace drover
