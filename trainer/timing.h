// Times work on a device. Reading from the work's result waits for a GPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "common/clock.h"

namespace drover {

// The seconds of several runs of `work`, shortest first: at least two, and as many as fit in
// `budget` seconds after a first run that warms up.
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

// The median of those.
inline double TypicalSeconds(double budget, const std::function<at::Tensor()>& work) {
  const std::vector<double> times = SortedTimes(budget, work);
  return times[(times.size() - 1) / 2];
}

}  // namespace drover
