#pragma once

#include <algorithm>
#include <string_view>

#include "common/status.h"
#include "common/stopwatch.h"

namespace drover {

// Calls `is_done`, which returns StatusOr<bool>, until it is true or fails, or time runs out.
template <typename Function>
absl::Status PollUntil(std::string_view what, double timeout_seconds, const Function& is_done) {
  for (const Stopwatch waited; waited.seconds() < timeout_seconds;) {
    ASSIGN_OR_RETURN(const bool done, is_done());
    if (done) return absl::OkStatus();
    // The peer that we wait for may need this very core. Yielding would hand any busy process a
    // whole time slice at every poll, whereas a sleeper gets the core back at once.
    // The naps grow with the wait, which leaves the core to a backward pass that goes on beside it.
    if (waited.seconds() > 100e-6) SleepFor(std::clamp(waited.seconds() / 50, 20e-6, 500e-6));
  }
  return absl::DeadlineExceededError(absl::StrFormat(
      "%s did not finish in %g seconds: another worker is dead or stuck. If it is only slow, raise "
      "timeouts.collective_seconds.",
      what, timeout_seconds));
}

}  // namespace drover
