// Selects and sets up the device and precision that a job asks for, and reports its memory use.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "common/job/job.pb.h"
#include "common/status.h"
#include "device/compute.h"

namespace drover {

// The device that one worker trains on, and the resources that it has there.
struct Hardware {
  Compute compute;
  // The device and precision as shown to the user, such as "CPU, bf16".
  std::string description;
  int threads = 1;
  // The GPU's total memory or, on a CPU, this worker's share of the host's memory.
  int64_t memory_bytes = 0;
  bool has_peers = false;  // Whether the job has more than one worker.

  // The GPU's model and number of SMs. GPUs of one kind give bit-identical results. It is empty for
  // a CPU, unless that emulates a GPU.
  std::string gpu_kind;
  // The raw bytes of the GPU's UUID, or empty for a CPU.
  std::string gpu_id;
  // The GPU's PCI address as Linux writes it, such as "0000:3b:00.0". It is "emulated" for an
  // emulated GPU, and empty for a CPU.
  std::string pci_address;

  // For `micro_batch: auto`: maps a sequence length to the micro-batch size that a trial step has
  // shown to fit in memory.
  std::map<int, int> micro_batches;
};

// Sets up this process as worker `local_rank` of the `local_size` workers on its host: sets the
// number of threads, selects the GPU and resolves `precision: auto`. Returns an error if the job
// asks for a device or precision that is not available. The job's device must not be `auto`.
absl::StatusOr<Hardware> SelectHardware(const Job& job, int local_rank, int local_size);

// Returns the bytes that LibTorch's caching allocator has reserved on a GPU or, for the CPU, the
// process's resident memory. Thread-safe.
int64_t BytesInUse(at::Device device);

// Returns cached GPU memory that no tensor uses to the driver. Does nothing for the CPU.
void ReleaseCachedMemory(at::Device device);

// Returns one line with the versions of LibTorch, oneDNN and, in the CUDA build, the CUDA runtime
// and driver.
std::string DeviceVersions();

// Returns an error, with its remedy, if the NVIDIA driver is missing or too old for the CUDA
// runtime. Versions are encoded as by cudaDriverGetVersion: 13000 is 13.0, and 0 is no driver.
absl::Status CheckDriver(int driver, int runtime);

// Returns an error, with its remedy, if the GPU `name` cannot run kernels that were compiled for
// `architectures`. Those and `capability` are compute capabilities, where 90 means 9.0.
absl::Status CheckGpuArchitecture(std::string_view name, int capability, int driver, int runtime,
                                  std::span<const int> architectures);

}  // namespace drover
