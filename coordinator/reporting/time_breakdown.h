#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "common/clock.h"
#include "common/run_dir.h"
#include "coordinator/rpc/protocol.pb.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// The first are those of `Use`, in its order.
inline constexpr std::array<const char*, 9> kTimeUses = {
    "startup", "compute", "data", "peers", "optimizer", "evaluation", "saving", "redone", "queue"};
static_assert(kTimeUses.size() == TimeCategory_ARRAYSIZE + 2);

// Where a run's time has gone, over all its attempts. Rank 0 times its own steps. The rest of a
// coordinator's life counts as start-up. Not thread-safe.
class TimeBreakdown {
 public:
  using Seconds = std::map<std::string, double>;

  // Carries on from `last`, and adds the wait since then: in Slurm's queue, or for a coordinator of
  // this `series` to be replaced. `lifetime` began with this coordinator.
  TimeBreakdown(const RunStatus& last, const std::string& series, Stopwatch lifetime);

  // The work since the checkpoint of `step` turns into redone time.
  void StartAttempt(const RunDir& run, int64_t step);

  // Rank 0's totals for this attempt, by Use.
  void Observe(const google::protobuf::RepeatedField<double>& seconds);

  void CopyTo(RunStatus& status) const;

  // What a checkpoint's event must hold for StartAttempt, given rank 0's totals when it was taken.
  Seconds Figures(const google::protobuf::RepeatedField<double>& seconds) const;

 private:
  Seconds totals() const;

  Seconds before_;   // Up to the start of this attempt.
  Seconds attempt_;  // Rank 0's.
  Stopwatch lifetime_;
  double accounted_ = 0;  // Of the lifetime, in before_.
};

}  // namespace drover
