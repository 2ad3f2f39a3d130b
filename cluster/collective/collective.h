// The asynchronous all-reduce that training uses: NCCL on GPUs, and MPI on CPUs.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "cluster/collective/world.h"
#include "common/job/job.pb.h"

namespace drover {

// Counts a rank's all-reduces, which helps the coordinator find the rank behind a hang. Any thread
// may read the counts.
struct AllReduceCounts {
  std::atomic<int64_t> started = 0;
  // `queued` is one less than `started` while the call into NCCL or MPI has not returned.
  std::atomic<int64_t> queued = 0;
  std::atomic<int64_t> finished = 0;
};

// Sums tensors across the workers of one job, overlapping with their computation. Not thread-safe.
class Collective {
 public:
  virtual ~Collective() = default;

  // Starts an in-place all-reduce of `values`, after the work that is already queued on the device.
  // The sum has the same bits on every rank. Every rank must make the same calls in the same order,
  // with equal sizes. `values` must be contiguous fp32, fp64 or int64, or Wait fails.
  //
  // Until Wait has returned, the caller must not use `values`. It must not use the World either,
  // unless QueueWait has returned true.
  void Start(const at::Tensor& values);

  // Makes the device's current stream wait for all started all-reduces, without blocking the host,
  // so that work on the sums can be queued at once. Returns false, and does nothing, on a CPU or
  // after a failure.
  virtual bool QueueWait() = 0;

  // Blocks until all started all-reduces have finished. Fails if a peer dies or misses the World's
  // timeout. The values are then unspecified, this object is unusable, and the worker must exit.
  virtual absl::Status Wait() = 0;

  absl::Status AllReduceSum(const at::Tensor& values) {
    Start(values);
    return Wait();
  }

  // Shuts the collective down, within a deadline. Every rank must call it, as its last call. A
  // failure here does not affect earlier sums.
  virtual absl::Status Close() = 0;

  virtual std::string_view name() const = 0;

  std::shared_ptr<const AllReduceCounts> counts() const { return counts_; }

 protected:
  // Passes `values`, which Start has validated, to NCCL or MPI.
  virtual void Enqueue(const at::Tensor& values) = 0;

  // Makes Wait return the error `status`, unless there was an earlier error.
  virtual void Fail(const absl::Status& status) = 0;

  const std::shared_ptr<AllReduceCounts> counts_ = std::make_shared<AllReduceCounts>();
};

// Creates an NCCL collective for a GPU, or an MPI one for the CPU. Every rank must call it. `world`
// must outlive the result.
absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(World& world, at::Device device,
                                                           const NcclConfig& nccl = {});

// Returns the versions of the loaded libraries, such as "Open MPI v5.0.10, NCCL 2.29.3".
std::string CollectiveVersions();

}  // namespace drover
