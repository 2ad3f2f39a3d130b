#include "optim/schedule.h"

#include <cmath>

#include "common/phases.h"

namespace drover {

double LearningRate(const Job& job, int64_t step) {
  const ScheduleConfig& schedule = job.schedule();
  const PhasePosition position = LocateStep(job, step);
  const Phase& phase = job.phases(position.index);
  const bool spans_run = schedule.has_learning_rate();

  const double peak = spans_run ? schedule.learning_rate() : phase.learning_rate();
  const auto total = static_cast<double>(spans_run ? TotalSteps(job) : phase.steps());
  const auto warmup =
      static_cast<double>(spans_run ? schedule.warmup_steps() : phase.warmup_steps());
  auto done = static_cast<double>(spans_run ? step - 1 : position.steps_before);
  if (schedule.style() == SCHEDULE_STYLE_NVIDIA) done += 1;

  if (done < warmup) return peak * done / warmup;
  // The published recipes decay from step 0, so their rate drops a little when warm-up ends.
  const double span = schedule.style() == SCHEDULE_STYLE_CONTINUOUS ? total - warmup : total;
  return peak * std::pow((total - done) / span, schedule.decay_power());
}

}  // namespace drover
