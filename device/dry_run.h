// Counts the kernel launches, copies and memory traffic of GPU code, on a machine without a GPU.
#pragma once

#include <cstdint>

namespace drover::gpu {

// While a DryRun exists, each kernel that its thread emulates runs only a sample of its thread
// blocks, whose loads return zeros and whose stores are dropped. A training step of the largest
// model then takes seconds and fills in the counters below, but its results are meaningless.
class DryRun {
 public:
  static constexpr int64_t kSampledBlocks = 16;

  DryRun() { active_ = this; }
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun() { active_ = nullptr; }

  // Returns the calling thread's DryRun, or null if it has none.
  static DryRun* Active() { return active_; }

  int64_t launches = 0;    // Launches of Drover's own kernels, not of LibTorch's.
  int64_t uploads = 0;     // Asynchronous host-to-device copies.
  int64_t host_waits = 0;  // Times that the host blocked until the GPU caught up.
  // Bytes that Drover's own kernels load and store, with no allowance for caches. Vectors that all
  // rows share, such as a bias, and per-row scalars are not counted.
  double bytes = 0;

 private:
  static inline thread_local DryRun* active_ = nullptr;
};

}  // namespace drover::gpu
