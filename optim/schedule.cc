#include "optim/schedule.h"

#include <algorithm>
#include <cmath>

#include "common/job/phases.h"
#include "common/ranges.h"

namespace drover {
namespace {

constexpr int64_t kStepsPerRestartWarmupStep = 10;

// One warm-up and decay of the learning rate, over steps `start` + 1 to `end`.
struct Cycle {
  int64_t start = 0;
  int64_t end = 0;
  bool is_restart = false;
};

// Returns the cycle that contains `step`: its phase or the whole run, cut at each restart.
Cycle CycleOf(const Job& job, int64_t step) {
  Cycle cycle{.end = TotalSteps(job)};
  if (!job.schedule().has_learning_rate()) {
    cycle.start = step - 1 - LocateStep(job, step).steps_before;
    cycle.end = cycle.start + PhaseOf(job, step).steps();
  }
  for (const ScheduleRestart& restart : job.schedule().restarts()) {
    if (restart.after_step() >= step) {
      cycle.end = std::min(cycle.end, restart.after_step());
    } else if (restart.after_step() >= std::max<int64_t>(1, cycle.start)) {
      cycle.start = restart.after_step();
      cycle.is_restart = true;
    }
  }
  return cycle;
}

}  // namespace

double LearningRate(const Job& job, int64_t step) {
  const ScheduleConfig& schedule = job.schedule();
  const Phase& phase = PhaseOf(job, step);
  const bool spans_run = schedule.has_learning_rate();
  const Cycle cycle = CycleOf(job, step);

  const double peak = spans_run ? schedule.learning_rate() : phase.learning_rate();
  const auto total = static_cast<double>(cycle.end - cycle.start);
  auto done = static_cast<double>(step - 1 - cycle.start);
  if (cycle.is_restart) {
    const auto warmup =
        static_cast<double>(CeilDiv(cycle.end - cycle.start, kStepsPerRestartWarmupStep));
    if (done + 1 < warmup) {
      return std::lerp(LearningRate(job, cycle.start), peak, (done + 1) / warmup);
    }
    return peak * std::pow((total - done) / (total - warmup + 1), schedule.decay_power());
  }

  const auto warmup =
      static_cast<double>(spans_run ? schedule.warmup_steps() : phase.warmup_steps());
  if (schedule.style() == SCHEDULE_STYLE_NVIDIA) done += 1;
  if (done < warmup) return peak * done / warmup;
  // The published BERT schedules count the decay from step 0, so the learning rate drops a little
  // when warm-up ends. The continuous style counts it from the end of warm-up.
  const double span = schedule.style() == SCHEDULE_STYLE_CONTINUOUS ? total - warmup : total;
  return peak * std::pow((total - done) / span, schedule.decay_power());
}

}  // namespace drover
