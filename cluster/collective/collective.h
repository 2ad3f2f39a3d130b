#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "cluster/collective/world.h"
#include "common/job/job.pb.h"

namespace drover {

// How far a rank has come with its reductions. Any thread may read it.
struct ReductionCounts {
  std::atomic<int64_t> started = 0;
  std::atomic<int64_t> queued = 0;  // One less than `started` while the library has not returned.
  std::atomic<int64_t> finished = 0;
};

// Sums tensors across the workers of one job, beside whatever they compute meanwhile. Not
// thread-safe.
class Collective {
 public:
  virtual ~Collective() = default;

  // Begins to replace contiguous fp32, fp64 or int64 `values` with their elementwise sum, which has
  // the same bits on every rank. It comes after the work that is already queued on the device.
  // Every rank must make the same calls in the same order, with equal sizes.
  //
  // Until Wait has returned, `values` may not be used, and nor may the World unless QueueWait has
  // returned true. Other `values` make Wait fail.
  void Start(const at::Tensor& values);

  // Has the device itself wait for all that was started, so that work on the sums can be queued at
  // once. Returns false if this device has no queue.
  virtual bool QueueWait() = 0;

  // Returns when all that was started has ended. Fails if a peer dies or misses the world's
  // deadline. The values are then unspecified and this object is spent: the worker must exit.
  virtual absl::Status Wait() = 0;

  absl::Status AllReduceSum(const at::Tensor& values) {
    Start(values);
    return Wait();
  }

  // Ends the collective in good order. Every rank must call it, last. It has a deadline, and a
  // failure spoils none of the sums.
  virtual absl::Status Close() = 0;

  virtual std::string_view name() const = 0;

  std::shared_ptr<const ReductionCounts> counts() const { return counts_; }

 protected:
  // Hands `values`, whose type Start has checked, to the library.
  virtual void Enqueue(const at::Tensor& values) = 0;

  // Makes Wait return `status`, unless it has failed already.
  virtual void Fail(const absl::Status& status) = 0;

  const std::shared_ptr<ReductionCounts> counts_ = std::make_shared<ReductionCounts>();
};

// NCCL for a GPU and MPI for the CPU. Every rank must call it. `world` must outlive the result.
absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(World& world, at::Device device,
                                                           const NcclConfig& nccl = {});

// Of the libraries that are loaded, such as "Open MPI v5.0.10, NCCL 2.29.3".
std::string CollectiveVersions();

}  // namespace drover
