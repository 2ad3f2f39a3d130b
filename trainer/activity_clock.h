#pragma once

#include <cstdint>
#include <string>

#include "common/clock.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Keeps a worker's heartbeat: what it is doing, and what it has spent its time on. Not thread-safe.
class ActivityClock {
 public:
  ActivityClock();

  // From now on, time counts towards `use`.
  void Switch(int64_t step, TimeCategory use, std::string activity);

  void SetWriting(int64_t step) { beat_.set_writing_step(step); }

  // Call once a step, after its forward and backward passes.
  void AddComputeTotals(int64_t tokens);

  // With the current activity counted up to now. All before the first step is start-up.
  const Heartbeat& Read();

 private:
  struct Sums {
    double tokens = 0;
    double computed = 0;
    double waited = 0;
    double elapsed = 0;
  };

  Heartbeat beat_;
  Stopwatch since_read_;
  Stopwatch since_compute_totals_;
  double data_seconds_ = 0;
  Sums recent_;
};

}  // namespace drover
