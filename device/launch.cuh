// The GPU's side of grid.h: all the device code that CPU tests do not run.
#pragma once

#include <cuda_runtime.h>

#include "device/matrix.h"

#define DROVER_COMPILE_FOR_GPU(Kernel) template int LaunchOnGpu(const Kernel&, Grid, void*)

// For kernels that take a matrix type: the packed ones, or all that WithMatrixType can choose.
#define DROVER_COMPILE_FOR_PACKED(Kernel)             \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<Bf16>>); \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<Fp16>>); \
  DROVER_COMPILE_FOR_GPU(Kernel<PackedMatrix<float>>)
#define DROVER_COMPILE_FOR_ANY_MATRIX(Kernel) \
  DROVER_COMPILE_FOR_PACKED(Kernel);          \
  DROVER_COMPILE_FOR_GPU(Kernel<Matrix>)

namespace drover {

class GpuThreadBlock {
 public:
  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int thread() const { return threadIdx.x; }
  __device__ int threads() const { return blockDim.x; }

  template <int kCount>
  __device__ Values<kCount> Sum(const Values<kCount>& x) const {
    return Reduce(x, 0, [](float a, float b) { return a + b; });
  }
  template <int kCount>
  __device__ Values<kCount> Max(const Values<kCount>& x) const {
    return Reduce(x, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  // Both threads of each exchange combine the same two values, so all end with the same bits.
  template <typename Combine>
  __device__ static float OverWarp(float x, const Combine& combine) {
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xFFFFFFFF, x, distance));
    }
    return x;
  }

  template <int kCount, typename Combine>
  __device__ Values<kCount> Reduce(Values<kCount> x, float identity, const Combine& combine) const {
    __shared__ float of_warps[kCount][kWarp];
    const int lane = thread() % kWarp;
    DROVER_UNROLLED(i, kCount) x[i] = OverWarp(x[i], combine);
    __syncthreads();  // Every warp has read the last reduction's values.
    if (lane == 0) {
      DROVER_UNROLLED(i, kCount) of_warps[i][thread() / kWarp] = x[i];
    }
    __syncthreads();
    DROVER_UNROLLED(i, kCount) {
      x[i] = OverWarp(lane < threads() / kWarp ? of_warps[i][lane] : identity, combine);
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

}  // namespace drover
