#pragma once

#include <vector>

#include "cluster/collective/collective.h"
#include "device/compute.h"
#include "trainer/requests.pb.h"

namespace drover {

// Takes a few real steps of a small model on all ranks, and the same steps alone on the CPU, in
// fp32 with the reference kernels. Compares their losses and gradients. Every rank must call it.
absl::StatusOr<std::vector<Comparison>> CompareTraining(const Compute& compute, World& world,
                                                        Collective& collective);

}  // namespace drover
