// Measuring elapsed time, sleeping, and reading the wall clock.
#pragma once

#include <chrono>
#include <thread>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace drover {

inline void SleepFor(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// A clock that never jumps, not even when the host's date is set. Code that waits out long
// deadlines is given one, so that tests can pass a fake whose Sleep returns at once.
class MonotonicClock {
 public:
  virtual ~MonotonicClock() = default;

  // Returns the seconds since an arbitrary, fixed moment.
  virtual double Now() const = 0;

  virtual void Sleep(double seconds) = 0;
};

// Returns the host's monotonic clock, which is thread-safe and is never destroyed.
inline MonotonicClock& RealClock() {
  class SteadyClock final : public MonotonicClock {
    double Now() const override {
      const auto now = std::chrono::steady_clock::now();
      return std::chrono::duration<double>(now.time_since_epoch()).count();
    }
    void Sleep(double seconds) override { SleepFor(seconds); }
  };
  static auto* const clock = new SteadyClock;
  return *clock;
}

// Measures the time since its construction, or since the last call of Lap.
class Stopwatch {
 public:
  Stopwatch() : Stopwatch(RealClock()) {}

  // `clock` must outlive this object.
  explicit Stopwatch(const MonotonicClock& clock) : clock_(&clock), start_(clock.Now()) {}

  double seconds() const { return clock_->Now() - start_; }

  // Returns seconds() and starts again from zero.
  double Lap() {
    const double previous = start_;
    start_ = clock_->Now();
    return start_ - previous;
  }

 private:
  const MonotonicClock* clock_;
  double start_;
};

// Returns this host's wall-clock time, for timestamps in logs and records. The wall clock can jump,
// so measure deadlines with a Stopwatch.
inline double UnixSeconds() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

}  // namespace drover
