// Timeouts for MPI and NCCL, whose own calls have none.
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

// Polls `is_done`, which returns StatusOr<bool>, until it returns true or an error. Returns
// DeadlineExceeded after `timeout_seconds`, with `what` naming the operation in the message.
template <typename Function>
absl::Status PollUntil(std::string_view what, double timeout_seconds, const Function& is_done) {
  for (const Stopwatch waited; waited.seconds() < timeout_seconds;) {
    ASSIGN_OR_RETURN(const bool done, is_done());
    if (done) return absl::OkStatus();
    // Sleep between polls, because the awaited peer may need this core. Yielding instead would give
    // any busy process a whole time slice, whereas a thread that wakes from sleep runs at once. The
    // sleeps grow with the wait, which leaves the core to a backward pass that is running
    // alongside.
    if (waited.seconds() > 100e-6) SleepFor(std::clamp(waited.seconds() / 50, 20e-6, 500e-6));
  }
  return absl::DeadlineExceededError(absl::StrFormat(
      "%s did not finish in %g seconds: another worker is dead or stuck. If it is only slow, raise "
      "timeouts.collective_seconds.",
      what, timeout_seconds));
}

// Runs `work`, which returns a Status or a StatusOr and may block for ever, on a detached thread.
// Returns its result, or DeadlineExceeded after `timeout_seconds`. The thread may outlive this
// call, so `work` must own everything that it uses.
template <typename Function>
std::invoke_result_t<Function> RunWithTimeout(std::string_view what, double timeout_seconds,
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
