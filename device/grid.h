// How the fused GPU kernels are written, so that a CPU can run the very same code.
//
// A kernel is a plain struct of its arguments, with
//
//   static constexpr int kMaxThreads = ...;
//   template <typename ThreadBlock> DROVER_PORTABLE void Run(const ThreadBlock& block) const;
//
// Run is called for every thread of every thread block. A ThreadBlock has:
//
//   index(), thread(), threads()   which block this is, and which of its threads
//   Sum(values), Max(values)       each of up to kPack values, over the block and in a fixed
//                                  order. All its threads must call them.
//
// No thread may read what another writes in the same launch, and there are no atomic operations. So
// a kernel's result has the same bits however the GPU schedules it.
//
// launch.cuh has the GPU's ThreadBlock and emulator.h the CPU's. A .cu file lists the kernels to
// compile, and launch.h starts them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/floats.h"
#include "common/ranges.h"

// An array stays in registers only if every loop over it is unrolled.
// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __CUDACC__
#define DROVER_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#else
#define DROVER_UNROLLED(i, count) for (int i = 0; i < count; ++i)
#endif
// NOLINTEND(bugprone-macro-parentheses)
#define DROVER_EACH(i) DROVER_UNROLLED(i, kPack)

namespace drover {

inline constexpr int kWarp = 32;

// A thread moves a pack of this many neighbouring elements at once, which is 16 bytes of bf16.
inline constexpr int kPack = 8;

template <int kCount>
struct Values {
  float values[kCount];

  DROVER_PORTABLE float& operator[](int i) { return values[i]; }
  DROVER_PORTABLE float operator[](int i) const { return values[i]; }
};

// One pack, in fp32.
using Floats = Values<kPack>;

struct Grid {
  int64_t blocks = 0;
  int threads = kWarp;  // A multiple of kWarp.
};

// A thread for each of `items`, as far as the kernel allows.
template <typename Kernel>
int ThreadsFor(int64_t items) {
  return static_cast<int>(std::min<int64_t>(RoundUp(items, kWarp), Kernel::kMaxThreads));
}

// Queues the kernel on a cudaStream_t, and returns a cudaError_t.
template <typename Kernel>
int LaunchOnGpu(const Kernel& kernel, Grid grid, void* stream);

}  // namespace drover
