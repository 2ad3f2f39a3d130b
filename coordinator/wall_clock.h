#pragma once

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace drover {

// The time by this host's clock, for records that people read. Deadlines use a Stopwatch.
inline double UnixSeconds() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

}  // namespace drover
