#include "trainer/kernels/device.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "common/host.h"

#ifdef DROVER_CUDA
#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <cuda_runtime_api.h>
#endif

namespace drover {
namespace {

struct SelectedGpu {
  at::DeviceIndex index = 0;
  std::string name;
  int64_t bytes = 0;
  bool has_bf16 = false;
};

absl::StatusOr<SelectedGpu> SelectGpu([[maybe_unused]] int local_rank) {
#ifdef DROVER_CUDA
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess || count == 0) {
    return BadInput(
        "no usable GPU on %s (%s). Check nvidia-smi and CUDA_VISIBLE_DEVICES; this "
        "build needs a driver for CUDA 13. To use the CPU, choose device cpu.",
        HostName(), cudaGetErrorString(error));
  }
  // A launcher may show each task only its own GPU. Sharing one is caught when NCCL starts.
  const auto index = static_cast<at::DeviceIndex>(local_rank % count);
  c10::cuda::set_device(index);
  at::globalContext().lazyInitDevice(at::kCUDA);           // BytesInUse needs the allocator.
  at::globalContext().setAllowBF16ReductionCuBLAS(false);  // Products must sum in fp32.
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  return SelectedGpu{.index = index,
                     .name = properties.name,
                     .bytes = static_cast<int64_t>(properties.totalGlobalMem),
                     .has_bf16 = properties.major >= 8};
#else
  return BadInput("a GPU was asked for, but this is the CPU build. Set DROVER_DEVICE=cuda.");
#endif
}

}  // namespace

int64_t BytesInUse([[maybe_unused]] at::Device device) {
#ifdef DROVER_CUDA
  if (device.is_cuda()) {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index())
        .reserved_bytes[0]
        .current;
  }
#endif
  return ResidentBytes();
}

bool CpuHasBf16() { return __builtin_cpu_supports("avx512bf16"); }

absl::StatusOr<Hardware> SelectHardware(const Job& job, int local_rank, int local_size) {
  Hardware hardware{.description = "CPU", .memory_bytes = HostMemoryBytes() / local_size};
  hardware.threads = job.threads() > 0 ? job.threads() : std::max(1, UsableCores() / local_size);
  at::set_num_threads(hardware.threads);

  bool has_bf16 = CpuHasBf16();
  if (job.device() == DEVICE_CUDA) {
    ASSIGN_OR_RETURN(const SelectedGpu gpu, SelectGpu(local_rank));
    hardware.compute.device = at::Device(at::kCUDA, gpu.index);
    hardware.description = gpu.name;
    hardware.memory_bytes = gpu.bytes;
    has_bf16 = gpu.has_bf16;
  }

  const bool bf16 =
      job.precision() == PRECISION_AUTO ? has_bf16 : job.precision() == PRECISION_BF16;
  if (bf16 && !has_bf16 && hardware.compute.device.is_cuda()) {
    return BadInput("the %s has no bf16. Set precision=fp32.", hardware.description);
  }
  hardware.compute.dtype = bf16 ? at::kBFloat16 : at::kFloat;
  hardware.compute.reference = job.kernels() == KERNELS_REFERENCE;
  hardware.description += !bf16 ? ", fp32" : has_bf16 ? ", bf16" : ", bf16 (emulated, so slow)";
  if (hardware.compute.reference) hardware.description += ", reference kernels";
  return hardware;
}

}  // namespace drover
