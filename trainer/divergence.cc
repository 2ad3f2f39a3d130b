#include "trainer/divergence.h"

#include <algorithm>
#include <cmath>

#include "artifacts/checkpoint/checkpoint.h"
#include "common/job/phases.h"

namespace drover {
namespace {

constexpr int64_t kAveragedSteps = 100;
constexpr int64_t kStepsBeforeJudging = 20;
constexpr double kDeviations = 4;  // Keeps the noise of a small batch from counting.

bool IsSpike(const RecoveryConfig& config, const LossHistory& history, double loss) {
  return config.spike_steps() > 0 && history.steps() >= kStepsBeforeJudging &&
         loss > config.spike_ratio() * history.mean() &&
         loss > history.mean() + (kDeviations * std::sqrt(history.variance()));
}

void Blend(LossHistory& history, double loss) {
  history.set_steps(history.steps() + 1);
  const double weight = 1 / static_cast<double>(std::min(history.steps(), kAveragedSteps));
  const double change = loss - history.mean();
  history.set_mean(history.mean() + (weight * change));
  history.set_variance((1 - weight) * (history.variance() + (weight * change * change)));
}

absl::Status CheckEnding(const Job& job, int64_t step, const TrainerState& state) {
  if (step < TotalSteps(job) || !IsBadEnding(state)) return absl::OkStatus();
  return Diverged("the job ended with %d steps whose loss was too high or not finite",
                  state.suspect_steps());
}

}  // namespace

absl::Status WatchForDivergence(const Job& job, const StepReport& step, TrainerState& state) {
  // Another length or batch has another loss.
  if (LocateStep(job, step.step()).steps_before == 0) state.clear_losses();
  // An overflow is how the loss scale finds its level.
  if (step.overflowed()) return CheckEnding(job, step.step(), state);
  const bool spike = !step.skipped() && IsSpike(job.recovery(), state.losses(), step.loss());
  const bool suspect = spike || step.skipped();
  state.set_consecutive_skips(step.skipped() ? state.consecutive_skips() + 1 : 0);
  state.set_suspect_steps(suspect ? state.suspect_steps() + 1 : 0);
  if (!suspect) Blend(*state.mutable_losses(), step.loss());

  if (state.consecutive_skips() > job.optimizer().max_skipped_steps()) {
    return Diverged("the loss or gradient was not finite for %d steps in a row",
                    state.consecutive_skips());
  }
  if (spike && state.suspect_steps() >= job.recovery().spike_steps()) {
    return Diverged("the loss rose from %.3g to %.3g, and stayed high for %d steps",
                    state.losses().mean(), step.loss(), state.suspect_steps());
  }
  return CheckEnding(job, step.step(), state);
}

}  // namespace drover
