#include "device/device.h"

#include <ATen/Parallel.h>
#include <oneapi/dnnl/dnnl.h>
#include <torch/headeronly/version.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "common/host.h"

#ifdef DROVER_CUDA
#include <ATen/Context.h>
#include <ATen/ops/ones.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <cuda_runtime_api.h>
#endif

namespace drover {
namespace {

// The compute capability whose PTX is in the binary, for the driver to JIT-compile for newer GPUs.
constexpr int kPtxArchitecture = 90;

std::string CudaVersion(int code) {
  return absl::StrFormat("%d.%d", code / 1000, code % 1000 / 10);
}

#ifdef DROVER_CUDA
int DriverVersion() {
  int code = 0;
  return cudaDriverGetVersion(&code) == cudaSuccess ? code : 0;
}

// Each build of LibTorch supports its own list of GPU architectures. Running one of its kernels is
// the only way to learn whether `device` is among them.
absl::Status CheckLibTorchRunsOn(at::Device device, std::string_view name) {
  try {
    at::ones({1}, device).item();
    return absl::OkStatus();
  } catch (const c10::Error& error) {
    if (!absl::StrContains(error.what(), "no kernel image")) throw;
    return BadInput(
        "this LibTorch has no kernels for the %s. Set DROVER_TORCH to one that has, or unset it.",
        name);
  }
}

// Makes LibTorch's own kernels, such as the backward passes of attention and of the embeddings, add
// in a fixed order.
void SetDeterministic(bool on) {
  at::globalContext().setDeterministicAlgorithms(on, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
}
#endif

// The properties of the GPU that a worker has made its current device.
struct SelectedGpu {
  at::DeviceIndex index = 0;
  std::string name;
  int64_t bytes = 0;
  bool ampere_or_newer = false;
  int multiprocessors = 0;
  std::string id;
  std::string pci_address;
};

absl::StatusOr<SelectedGpu> SelectGpu([[maybe_unused]] const Job& job,
                                      [[maybe_unused]] int local_rank) {
#ifdef DROVER_CUDA
  RETURN_IF_ERROR(CheckDriver(DriverVersion(), CUDART_VERSION));
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess || count == 0) {
    return BadInput(
        "no usable GPU on %s (%s). Check nvidia-smi and CUDA_VISIBLE_DEVICES. To use the CPU, "
        "choose device cpu.",
        HostName(), cudaGetErrorString(error));
  }
  // The modulo allows for a launcher that shows each task only its own GPU. Two workers that end up
  // on one GPU are refused later, before training starts.
  const auto index = static_cast<at::DeviceIndex>(local_rank % count);
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  RETURN_IF_ERROR(CheckGpuArchitecture(properties.name, (10 * properties.major) + properties.minor,
                                       DriverVersion(), CUDART_VERSION,
                                       std::array{DROVER_GPU_ARCHITECTURES}));
  SetDeterministic(job.reproducible());
  c10::cuda::set_device(index);
  at::globalContext().lazyInitDevice(at::kCUDA);           // BytesInUse needs the allocator.
  at::globalContext().setAllowBF16ReductionCuBLAS(false);  // GEMMs must accumulate in fp32.
  at::globalContext().setAllowFP16ReductionCuBLAS(false);
  // Some containers turn TF32 on for every fp32 GEMM, which would silently lower the precision.
  at::globalContext().setAllowTF32CuBLAS(false);
  RETURN_IF_ERROR(CheckLibTorchRunsOn({at::kCUDA, index}, properties.name));
  return SelectedGpu{.index = index,
                     .name = properties.name,
                     .bytes = static_cast<int64_t>(properties.totalGlobalMem),
                     .ampere_or_newer = properties.major >= 8,
                     .multiprocessors = properties.multiProcessorCount,
                     .id = {properties.uuid.bytes, sizeof(properties.uuid.bytes)},
                     .pci_address = absl::StrFormat("%04x:%02x:%02x.0", properties.pciDomainID,
                                                    properties.pciBusID, properties.pciDeviceID)};
#else
  return BadInput("a GPU was asked for, but this is the CPU build. Build with DROVER_DEVICE=cuda.");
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

void ReleaseCachedMemory([[maybe_unused]] at::Device device) {
#ifdef DROVER_CUDA
  if (device.is_cuda()) c10::cuda::CUDACachingAllocator::emptyCache();
#endif
}

std::string DeviceVersions() {
  const dnnl_version_t& onednn = *dnnl_version();
  std::string text = absl::StrFormat("LibTorch %s, oneDNN %d.%d.%d", TORCH_VERSION, onednn.major,
                                     onednn.minor, onednn.patch);
#ifdef DROVER_CUDA
  text += ", CUDA " + CudaVersion(CUDART_VERSION);
  text += DriverVersion() == 0 ? ", no driver" : ", a driver for " + CudaVersion(DriverVersion());
#endif
  return text;
}

absl::Status CheckDriver(int driver, int runtime) {
  if (driver / 1000 >= runtime / 1000) return absl::OkStatus();
  if (driver == 0) {
    return BadInput(
        "no usable GPU on %s: it has no NVIDIA driver. To use the CPU, choose device cpu.",
        HostName());
  }
  return BadInput("the driver on %s is for CUDA %s, but this build needs CUDA %d. %s", HostName(),
                  CudaVersion(driver), runtime / 1000,
                  driver >= 12000 ? "Set DROVER_CUDA=12." : "Have the driver upgraded.");
}

absl::Status CheckGpuArchitecture(std::string_view name, int capability, int driver, int runtime,
                                  std::span<const int> architectures) {
  // A cubin also runs on GPUs with the same major version and a higher minor version.
  const auto is_native = [&](int compiled) {
    return compiled / 10 == capability / 10 && compiled <= capability;
  };
  if (std::ranges::any_of(architectures, is_native)) return absl::OkStatus();
  const bool newer = capability > kPtxArchitecture;
  if (newer && driver >= runtime) return absl::OkStatus();
  const std::string remedy =
      newer
          ? absl::StrFormat("Have the driver upgraded to one for CUDA %s, which can compile them.",
                            CudaVersion(runtime))
      : capability >= 70 ? "Set DROVER_CUDA=12."
                         : "Drover needs a card from Volta on. To use the CPU, choose device cpu.";
  return BadInput("this build has no kernels for the %s on %s (compute capability %d.%d). %s", name,
                  HostName(), capability / 10, capability % 10, remedy);
}

absl::StatusOr<Hardware> SelectHardware(const Job& job, int local_rank, int local_size) {
  Hardware hardware{.description = "CPU", .memory_bytes = HostMemoryBytes() / local_size};
  hardware.threads = job.threads() > 0 ? job.threads() : std::max(1, UsableCores() / local_size);
  at::set_num_threads(hardware.threads);

  bool has_bf16 = __builtin_cpu_supports("avx512bf16");
  if (job.device() == DEVICE_CUDA) {
    ASSIGN_OR_RETURN(const SelectedGpu gpu, SelectGpu(job, local_rank));
    hardware.compute.device = at::Device(at::kCUDA, gpu.index);
    hardware.description = gpu.name;
    hardware.memory_bytes = gpu.bytes;
    has_bf16 = hardware.compute.has_flash = gpu.ampere_or_newer;
    hardware.compute.multiprocessors = gpu.multiprocessors;
    hardware.gpu_kind = absl::StrFormat("%s with %d SMs", gpu.name, gpu.multiprocessors);
    hardware.gpu_id = gpu.id;
    hardware.pci_address = gpu.pci_address;
  } else if (job.kernels() == KERNELS_EMULATED) {
    hardware.compute.emulate_gpu = hardware.compute.has_flash = true;
    hardware.gpu_kind = "emulated GPU";
    hardware.pci_address = "emulated";
  }

  const bool bf16 =
      job.precision() == PRECISION_AUTO ? has_bf16 : job.precision() == PRECISION_BF16;
  if (bf16 && !has_bf16 && hardware.compute.device.is_cuda()) {
    return BadInput("the %s has no bf16. Set precision to fp16 or fp32.", hardware.description);
  }
  const bool fp16 = job.precision() == PRECISION_FP16;
  hardware.compute.dtype = bf16 ? at::kBFloat16 : fp16 ? at::kHalf : at::kFloat;
  hardware.compute.reference = job.kernels() == KERNELS_REFERENCE;
  hardware.description += bf16 ? ", bf16" : fp16 ? ", fp16" : ", fp32";
  if (hardware.compute.device.is_cpu() && (fp16 || (bf16 && !has_bf16))) {
    hardware.description += " (multiplied as fp32)";
  }
  if (hardware.compute.reference) hardware.description += ", reference kernels";
  if (hardware.compute.emulate_gpu) hardware.description += ", emulated GPU kernels";
  return hardware;
}

}  // namespace drover
