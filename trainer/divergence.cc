#include "trainer/divergence.h"

#include <algorithm>
#include <cmath>

#include "artifacts/checkpoint/checkpoint.h"
#include "common/job/phases.h"

namespace drover {
namespace {

constexpr int64_t kAveragedSteps = 100;
constexpr int64_t kMinStepsForSpike = 20;
// A spike must also be this many standard deviations above the mean loss, so that the noise of a
// small batch does not count as one.
constexpr double kSpikeDeviations = 4;

bool IsSpike(const RecoveryConfig& config, const LossHistory& history, double loss) {
  return config.spike_steps() > 0 && history.steps() >= kMinStepsForSpike &&
         loss > config.spike_ratio() * history.mean() &&
         loss > history.mean() + (kSpikeDeviations * std::sqrt(history.variance()));
}

void UpdateMovingAverages(LossHistory& history, double loss) {
  history.set_steps(history.steps() + 1);
  const double weight = 1 / static_cast<double>(std::min(history.steps(), kAveragedSteps));
  const double change = loss - history.mean();
  history.set_mean(history.mean() + (weight * change));
  history.set_variance((1 - weight) * (history.variance() + (weight * change * change)));
}

absl::Status CheckFinalStep(const Job& job, int64_t step, const TrainerState& state) {
  if (step < TotalSteps(job) || !EndsDiverged(state)) return absl::OkStatus();
  return Diverged("the job ended with %d steps whose loss was too high or not finite",
                  state.suspect_steps());
}

}  // namespace

absl::Status CheckForDivergence(const Job& job, const StepReport& step, TrainerState& state) {
  // A new phase may change the sequence length or batch size, so the old losses no longer compare.
  if (LocateStep(job, step.step()).steps_before == 0) state.clear_losses();
  // An fp16 overflow is the normal way for the dynamic loss scale to come down, so it is not
  // suspect.
  if (step.overflowed()) return CheckFinalStep(job, step.step(), state);
  const bool spike = !step.skipped() && IsSpike(job.recovery(), state.losses(), step.loss());
  const bool suspect = spike || step.skipped();
  state.set_consecutive_skips(step.skipped() ? state.consecutive_skips() + 1 : 0);
  state.set_suspect_steps(suspect ? state.suspect_steps() + 1 : 0);
  if (!suspect) UpdateMovingAverages(*state.mutable_losses(), step.loss());

  if (state.consecutive_skips() > job.optimizer().max_skipped_steps()) {
    return Diverged("the loss or gradient was not finite for %d steps in a row",
                    state.consecutive_skips());
  }
  if (spike && state.suspect_steps() >= job.recovery().spike_steps()) {
    return Diverged("the loss rose from %.3g to %.3g, and stayed high for %d steps",
                    state.losses().mean(), step.loss(), state.suspect_steps());
  }
  return CheckFinalStep(job, step.step(), state);
}

}  // namespace drover
