// The CUDA implementation of device/grid.h: block-wide reductions and the kernel launch. Only nvcc
// compiles this file, so tests on the CPU do not run it.
#pragma once

#include <cuda_runtime.h>

#include "device/matrix.h"

// Instantiates LaunchOnGpu for one kernel. Use these macros in a .cu file, in namespace
// drover::gpu.
#define DROVER_COMPILE_FOR_GPU(Kernel) template int LaunchOnGpu(const Kernel&, Grid, void*)

// These instantiate a kernel that is a template over its matrix type: for the three types that
// WithPackedType can choose, or for the four that WithMatrixType can.
#define DROVER_COMPILE_FOR_PACKED(Kernel)             \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<Bf16>>); \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<Fp16>>); \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<float>>)
#define DROVER_COMPILE_FOR_ANY_MATRIX(Kernel) \
  DROVER_COMPILE_FOR_PACKED(Kernel);          \
  DROVER_COMPILE_FOR_GPU(Kernel<Matrix>)

namespace drover::gpu {

// The ThreadBlock interface on a real GPU.
class GpuThreadBlock {
 public:
  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int thread() const { return threadIdx.x; }
  __device__ int threads() const { return blockDim.x; }

  template <int kCount>
  __device__ FloatArray<kCount> Sum(const FloatArray<kCount>& x) const {
    return Reduce(x, 0, [](float a, float b) { return a + b; });
  }
  template <int kCount>
  __device__ FloatArray<kCount> Max(const FloatArray<kCount>& x) const {
    return Reduce(x, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  // Reduces `x` over a warp with butterfly shuffles. Both threads of each exchange combine the same
  // two values, so all threads end with the same bits.
  template <typename Combine>
  __device__ static float WarpReduce(float x, const Combine& combine) {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xFFFFFFFF, x, distance));
    }
    return x;
  }

  // Reduces over the block: within each warp, and then over the warps' results in shared memory.
  template <int kCount, typename Combine>
  __device__ FloatArray<kCount> Reduce(FloatArray<kCount> x, float identity,
                                       const Combine& combine) const {
    __shared__ float warp_results[kCount][kWarpSize];
    const int lane = thread() % kWarpSize;
    DROVER_UNROLLED(i, kCount) x[i] = WarpReduce(x[i], combine);
    __syncthreads();  // Waits until every warp has read the previous reduction's shared memory.
    if (lane == 0) {
      DROVER_UNROLLED(i, kCount) warp_results[i][thread() / kWarpSize] = x[i];
    }
    __syncthreads();
    DROVER_UNROLLED(i, kCount) {
      x[i] = WarpReduce(lane < threads() / kWarpSize ? warp_results[i][lane] : identity, combine);
    }
    return x;
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kMaxThreads, 1) RunOnGpu(const Kernel kernel) {
  kernel.Run(GpuThreadBlock());
}

template <typename Kernel>
int LaunchOnGpu(const Kernel& kernel, Grid grid, void* stream) {
  const auto blocks = static_cast<unsigned>(grid.blocks);
  RunOnGpu<<<blocks, grid.threads, 0, static_cast<cudaStream_t>(stream)>>>(kernel);
  return cudaGetLastError();
}

}  // namespace drover::gpu
