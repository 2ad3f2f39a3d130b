#pragma once

#include <chrono>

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

}  // namespace drover
