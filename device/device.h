// Chooses the hardware and precision that a job asks for.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "common/job/job.pb.h"
#include "common/status.h"
#include "device/compute.h"

namespace drover {

// What a job may assume of its device.
struct Hardware {
  Compute compute;
  std::string description;
  int threads = 1;
  int64_t memory_bytes = 0;  // The GPU's, or this worker's part of the host's.
  bool has_peers = false;    // It is one of several workers.

  // Both are empty for a CPU. GPUs of one kind compute the same bits.
  std::string gpu_kind;
  std::string gpu_id;

  // By length: the sizes for `micro_batch: auto` that a trial has shown to fit.
  std::map<int, int> micro_batches;
};

// Sets this process up as worker `local_rank` of the `local_size` on its host. An explicit device
// or precision that is not available is an error. The device must not be `auto`.
absl::StatusOr<Hardware> SelectHardware(const Job& job, int local_rank, int local_size);

// What this process holds there. Thread-safe.
int64_t BytesInUse(at::Device device);

// Gives the memory that no tensor holds back to the device.
void ReleaseCachedMemory(at::Device device);

// Of LibTorch, oneDNN and, in the CUDA build, the runtime and the driver.
std::string DeviceVersions();

// Refuses a driver that is too old. Versions are as CUDA gives them: 13000 is 13.0, and 0 is none.
absl::Status CheckDriver(int driver, int runtime);

// Refuses a card that kernels which were compiled for `architectures` cannot run on. Those and its
// `capability` are compute capabilities, of which 90 is 9.0.
absl::Status CheckCard(std::string_view name, int capability, int driver, int runtime,
                       std::span<const int> architectures);

}  // namespace drover
