// Runs GPU kernels (see device/grid.h) on the CPU, so that they can be tested without a GPU. Each
// thread is a coroutine, and sees the same indices and reductions as on a GPU. It is slow.
#pragma once

#include <functional>
#include <span>

#include "device/grid.h"

namespace drover::gpu {

// The CPU's implementation of the ThreadBlock interface, as one emulated thread sees it.
class EmulatedThreadBlock {
 public:
  // Calls `kernel` for every thread of every block of `grid`, and returns when all have finished. A
  // GPU promises no order, so each launch shuffles the order of the blocks and of their threads.
  // Aborts if the threads of a block do not all reach the same reduction, where a GPU would hang.
  static void Run(Grid grid, const std::function<void(const EmulatedThreadBlock&)>& kernel);

  int64_t index() const { return index_; }
  int thread() const { return thread_; }
  int threads() const { return threads_; }

  template <int kCount>
  FloatArray<kCount> Sum(FloatArray<kCount> x) const {
    Reduce(Reduction::kSum, x.values);
    return x;
  }
  template <int kCount>
  FloatArray<kCount> Max(FloatArray<kCount> x) const {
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

}  // namespace drover::gpu
