#pragma once

#include <algorithm>
#include <chrono>
#include <future>
#include <string_view>
#include <thread>
#include <type_traits>

#include "common/clock.h"
#include "common/status.h"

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

// For a call that can block for ever. Runs `work`, which returns a Status or a StatusOr, on a
// thread that is left behind if time runs out. So `work` must own all that it uses.
template <typename Function>
std::invoke_result_t<Function> RunOrLeaveBehind(std::string_view what, double timeout_seconds,
                                                Function work) {
  std::packaged_task<std::invoke_result_t<Function>()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(std::chrono::duration<double>(timeout_seconds)) ==
      std::future_status::ready) {
    return result.get();
  }
  return absl::DeadlineExceededError(
      absl::StrFormat("%s did not finish in %g seconds", what, timeout_seconds));
}

}  // namespace drover
