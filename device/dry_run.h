#pragma once

#include <cstdint>

namespace drover {

// Counts what GPU code asks of a GPU, on a machine that has none. While a DryRun exists, each
// kernel that its thread emulates runs only a sample of its thread blocks, whose loads read zeros
// and whose stores are dropped. So a step of the largest model takes seconds, and its results mean
// nothing.
class DryRun {
 public:
  static constexpr int64_t kSampledBlocks = 16;

  DryRun() { active_ = this; }
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun() { active_ = nullptr; }

  // Null unless this thread is in a dry run.
  static DryRun* Active() { return active_; }

  int64_t launches = 0;    // Of fused kernels.
  int64_t uploads = 0;     // Copies to the GPU that the host does not wait for.
  int64_t host_waits = 0;  // For the GPU.
  // Loaded and stored by fused kernels, with no allowance for caches. It leaves out what every row
  // shares, such as a bias, and single numbers for each row.
  double bytes = 0;

 private:
  static inline thread_local DryRun* active_ = nullptr;
};

}  // namespace drover
