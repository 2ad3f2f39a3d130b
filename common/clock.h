#pragma once

#include <chrono>
#include <thread>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace drover {

// Measures elapsed time on a clock that never jumps.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // Returns seconds() and starts again from zero.
  double Lap() {
    const Clock::time_point previous = start_;
    start_ = Clock::now();
    return std::chrono::duration<double>(start_ - previous).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

inline void SleepFor(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// The time by this host's clock, for records that people read. Deadlines use a Stopwatch.
inline double UnixSeconds() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

}  // namespace drover
