// The NCCL implementation of Collective. It is defined only in the CUDA build.
#pragma once

#include "cluster/collective/collective.h"

namespace drover {

// Creates the collective, sharing NCCL's id through `world`. Each rank must have a GPU of its own.
absl::StatusOr<std::unique_ptr<Collective>> MakeNcclCollective(World& world, at::Device device,
                                                               const NcclConfig& config);

}  // namespace drover
