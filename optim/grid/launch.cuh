// The GPU's side of grid.h: all the device code that CPU tests do not run.
#pragma once

#include <cuda_runtime.h>

#include "optim/grid/grid.h"

#define DROVER_COMPILE_FOR_GPU(Kernel) template int LaunchOnGpu(const Kernel&, Grid, void*)

namespace drover {

class GpuTeam {
 public:
  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int lane() const { return threadIdx.x; }
  __device__ int lanes() const { return blockDim.x; }

  __device__ float Sum(float x) const {
    return Reduce(x, 0, [](float a, float b) { return a + b; });
  }
  __device__ float Max(float x) const {
    return Reduce(x, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  }
  __device__ void Add(float* address, float x) const { atomicAdd(address, x); }
  __device__ void AddFour(float* address, float a, float b, float c, float d) const {
#if __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float4*>(address), make_float4(a, b, c, d));
#else
    Add(address, a);
    Add(address + 1, b);
    Add(address + 2, c);
    Add(address + 3, d);
#endif
  }

 private:
  // Both lanes of each exchange combine the same two values, so all end with the same bits.
  template <typename Combine>
  __device__ static float OverWarp(float x, const Combine& combine) {
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xFFFFFFFF, x, distance));
    }
    return x;
  }

  template <typename Combine>
  __device__ float Reduce(float x, float identity, const Combine& combine) const {
    __shared__ float of_warps[kWarp];
    x = OverWarp(x, combine);
    __syncthreads();  // Every warp has read the last reduction's values.
    if (lane() % kWarp == 0) of_warps[lane() / kWarp] = x;
    __syncthreads();
    const int warp = lane() % kWarp;
    return OverWarp(warp < lanes() / kWarp ? of_warps[warp] : identity, combine);
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kMostLanes) RunOnGpu(const Kernel kernel) {
  kernel.Run(GpuTeam());
}

template <typename Kernel>
int LaunchOnGpu(const Kernel& kernel, Grid grid, void* stream) {
  RunOnGpu<<<static_cast<unsigned>(grid.teams), grid.lanes, 0, static_cast<cudaStream_t>(stream)>>>(
      kernel);
  return cudaGetLastError();
}

}  // namespace drover
