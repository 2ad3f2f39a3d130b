#pragma once

#include "cluster/collective/collective.h"

namespace drover {

// Bootstraps over `world`. Each rank must have a GPU of its own.
absl::StatusOr<std::unique_ptr<Collective>> MakeNcclCollective(World& world, at::Device device,
                                                               const NcclConfig& config);

}  // namespace drover
