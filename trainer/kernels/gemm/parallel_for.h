// A parallel loop for the CPU kernels, whose files must be compiled with OpenMP.
#pragma once

#include <cstdint>

namespace drover {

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
