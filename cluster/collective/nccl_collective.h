#pragma once

#include "cluster/collective/collective.h"

namespace drover {

// Bootstraps over `world`. Refuses two ranks on one GPU.
absl::StatusOr<std::unique_ptr<Collective>> MakeNcclCollective(World& world, at::Device device);

}  // namespace drover
