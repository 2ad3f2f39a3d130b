// Times work on a CPU or a GPU. `work` returns a tensor, and reading one of its elements makes the
// host wait for the GPU to finish.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "common/clock.h"

namespace drover {

// Returns the durations of several runs of `work` in seconds, shortest first. After one untimed
// warm-up, it runs at least twice, and until `budget` seconds have passed.
inline std::vector<double> SortedTimes(double budget, const std::function<at::Tensor()>& work) {
  const auto run = [&] { work().flatten()[0].item(); };
  run();
  std::vector<double> times;
  for (const Stopwatch all; times.size() < 2 || all.seconds() < budget;) {
    const Stopwatch one;
    run();
    times.push_back(one.seconds());
  }
  std::ranges::sort(times);
  return times;
}

// Returns the median of SortedTimes(budget, work).
inline double MedianSeconds(double budget, const std::function<at::Tensor()>& work) {
  const std::vector<double> times = SortedTimes(budget, work);
  return times[(times.size() - 1) / 2];
}

}  // namespace drover
