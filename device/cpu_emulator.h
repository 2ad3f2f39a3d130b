// The CPU's side of grid.h. Each thread is a coroutine, so a kernel runs with the indices, strides
// and reductions that it has on a GPU. It is slow.
#pragma once

#include <functional>
#include <span>

#include "device/grid.h"

namespace drover {

class EmulatedThreadBlock {
 public:
  // A GPU promises no order, so each launch runs its blocks, and each block's threads, in a new
  // shuffled one. Ends the program if threads disagree about a reduction, where a GPU would hang.
  static void Run(Grid grid, const std::function<void(const EmulatedThreadBlock&)>& kernel);

  int64_t index() const { return index_; }
  int thread() const { return thread_; }
  int threads() const { return threads_; }

  template <int kCount>
  Values<kCount> Sum(Values<kCount> x) const {
    Reduce(Reduction::kSum, x.values);
    return x;
  }
  template <int kCount>
  Values<kCount> Max(Values<kCount> x) const {
    Reduce(Reduction::kMax, x.values);
    return x;
  }

 private:
  class Scheduler;
  enum class Reduction : uint8_t { kNone, kSum, kMax };

  void Reduce(Reduction reduction, std::span<float> values) const;

  Scheduler* scheduler_ = nullptr;
  int64_t index_ = 0;
  int thread_ = 0;
  int threads_ = 0;
};

}  // namespace drover
