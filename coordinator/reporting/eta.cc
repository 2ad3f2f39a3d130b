#include "coordinator/reporting/eta.h"

#include "common/job/phases.h"

namespace drover {
namespace {

// Returns the tokens in one step of `phase` if every sequence has the full length.
double NominalTokens(const Phase& phase) {
  return static_cast<double>(phase.length()) * phase.global_batch();
}

}  // namespace

double SecondsLeft(const Job& job, int64_t step, double step_seconds) {
  const PhasePosition position = LocateStep(job, step);
  const double tokens_now = NominalTokens(job.phases(position.index));
  double tokens_left = -static_cast<double>(position.steps_before + 1) * tokens_now;
  for (int i = position.index; i < job.phases_size(); ++i) {
    tokens_left += static_cast<double>(job.phases(i).steps()) * NominalTokens(job.phases(i));
  }
  return tokens_left / tokens_now * step_seconds;
}

}  // namespace drover
