#include "coordinator/reporting/eta.h"

#include <algorithm>

#include "common/job/phases.h"

namespace drover {
namespace {

// Returns the tokens in one step of `phase`, if every sequence has the full length, times its
// layers.
double StepWork(const Job& job, const Phase& phase) {
  return static_cast<double>(phase.length()) * phase.global_batch() *
         std::max(1, LayersOf(job, phase));
}

}  // namespace

double SecondsLeft(const Job& job, int64_t step, double step_seconds) {
  const PhasePosition position = LocateStep(job, step);
  const double work_now = StepWork(job, job.phases(position.index));
  double work_left = -static_cast<double>(position.steps_before + 1) * work_now;
  for (int i = position.index; i < job.phases_size(); ++i) {
    work_left += static_cast<double>(job.phases(i).steps()) * StepWork(job, job.phases(i));
  }
  return work_left / work_now * step_seconds;
}

}  // namespace drover
