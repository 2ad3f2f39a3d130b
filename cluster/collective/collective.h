#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string_view>

#include "cluster/collective/world.h"

namespace drover {

// Sums tensors across the workers of one job. Not thread-safe.
class Collective {
 public:
  virtual ~Collective() = default;

  // Replaces contiguous fp32 or int64 `values` with their elementwise sum, which has the same bits
  // on every rank. Every rank must make the same calls in the same order, with equal sizes.
  //
  // Fails if a peer dies or misses the world's deadline. `values` is then unspecified and this
  // object is spent: the worker must exit.
  virtual absl::Status AllReduceSum(const at::Tensor& values) = 0;

  // Ends the collective in good order. Every rank must call it, last.
  virtual absl::Status Close() = 0;

  virtual std::string_view name() const = 0;
};

// NCCL for a GPU and MPI for the CPU. Every rank must call it. `world` must outlive the result.
absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(World& world, at::Device device);

}  // namespace drover
