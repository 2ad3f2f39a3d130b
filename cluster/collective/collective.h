#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string>
#include <string_view>

#include "cluster/collective/world.h"

namespace drover {

// Sums tensors across the workers of one job, beside whatever they compute meanwhile. Not
// thread-safe.
class Collective {
 public:
  virtual ~Collective() = default;

  // Begins to replace contiguous fp32, fp64 or int64 `values` with their elementwise sum, which has
  // the same bits on every rank. It comes after the work that is already queued on the device.
  // Every rank must make the same calls in the same order, with equal sizes.
  //
  // Until Wait has returned, neither `values` nor the World may be used.
  virtual void Start(const at::Tensor& values) = 0;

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

  // Ends the collective in good order. Every rank must call it, last.
  virtual absl::Status Close() = 0;

  virtual std::string_view name() const = 0;
};

// NCCL for a GPU and MPI for the CPU. Every rank must call it. `world` must outlive the result.
absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(World& world, at::Device device);

// Of the libraries that are loaded, such as "Open MPI v5.0.10, NCCL 2.29.3".
std::string CollectiveVersions();

}  // namespace drover
