// Dividing a CPU kernel's work among threads. Files that include this must be compiled with OpenMP.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/ranges.h"

namespace drover {

// Splits [0, size) into `parts` nearly equal ranges at multiples of `unit`, and returns range
// number `index`.
inline Range SplitRange(int64_t size, int64_t unit, int64_t index, int64_t parts) {
  const Range units = EvenSplit({0, CeilDiv(size, unit)}, index, parts);
  return {units.begin * unit, std::min(units.end * unit, size)};
}

// Calls function(task) for each of `tasks` tasks. A thread takes the next task when it is free, so
// a core that is slow or shared does not hold up the others.
template <typename Function>
void ParallelFor(int64_t tasks, int threads, const Function& function) {
  if (threads == 1 || tasks == 1) {
    for (int64_t task = 0; task < tasks; ++task) function(task);
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t task = 0; task < tasks; ++task) function(task);
}

}  // namespace drover
