// The interface that Drover's GPU kernels are written against, so that nvcc can compile them for a
// GPU and the CPU can emulate the very same source.
//
// A kernel is a plain struct that holds its arguments, and has:
//
//   static constexpr int kMaxThreads = ...;  // Per thread block; becomes __launch_bounds__.
//   template <typename ThreadBlock> DROVER_DEVICE_FN void Run(const ThreadBlock& block) const;
//
// Run is called once for every thread of every thread block. A ThreadBlock has:
//
//   index(), thread(), threads()   blockIdx.x, threadIdx.x and blockDim.x
//   Sum(values), Max(values)       elementwise reductions of up to kPackSize values over the block,
//                                  in a fixed order. Every thread of the block must make the call,
//                                  and gets the result.
//
// No thread may read what another writes in the same launch, and there are no atomics. A kernel's
// result is therefore bit-identical however the GPU schedules it.
//
// launch.cuh implements ThreadBlock for a GPU, and cpu_emulator.h for the CPU. Host code starts a
// kernel through launch.h, and its folder's gpu_kernels.cu must list it for nvcc to compile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/floats.h"
#include "common/ranges.h"

// DROVER_UNROLLED(i, count) is a for loop over [0, count) that nvcc unrolls fully, because an array
// stays in registers only if every loop over it is unrolled.
// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __CUDACC__
#define DROVER_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#else
#define DROVER_UNROLLED(i, count) for (int i = 0; i < count; ++i)
#endif
// NOLINTEND(bugprone-macro-parentheses)

// An unrolled loop over the kPackSize elements of a pack.
#define DROVER_EACH(i) DROVER_UNROLLED(i, kPackSize)

namespace drover::gpu {

inline constexpr int kWarpSize = 32;

// A pack is this many adjacent elements of a row, which a thread loads or stores as one vector. A
// pack of bf16 or fp16 is 16 bytes, the widest single load.
inline constexpr int kPackSize = 8;

// A small array of floats that is passed by value and lives in registers.
template <int kCount>
struct FloatArray {
  float values[kCount];

  DROVER_DEVICE_FN float& operator[](int i) { return values[i]; }
  DROVER_DEVICE_FN float operator[](int i) const { return values[i]; }
};

// One pack, converted to fp32.
using FloatPack = FloatArray<kPackSize>;

// The launch configuration of a kernel: a one-dimensional grid of one-dimensional thread blocks.
struct Grid {
  int64_t blocks = 0;
  int threads = kWarpSize;  // Threads per block, a multiple of kWarpSize.
};

// Returns the block size that gives each of `items` a thread, rounded up to whole warps and capped
// at the kernel's kMaxThreads.
template <typename Kernel>
int ThreadsFor(int64_t items) {
  return static_cast<int>(std::min<int64_t>(RoundUp(items, kWarpSize), Kernel::kMaxThreads));
}

// Enqueues the kernel on `stream`, a cudaStream_t, and returns the launch's cudaError_t. It is
// defined in launch.cuh, and instantiated for each kernel in a gpu_kernels.cu.
template <typename Kernel>
int LaunchOnGpu(const Kernel& kernel, Grid grid, void* stream);

}  // namespace drover::gpu
