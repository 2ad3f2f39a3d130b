// An end-to-end check of the kernels, the all-reduce and the optimizer together.
#pragma once

#include <vector>

#include "cluster/collective/collective.h"
#include "device/compute.h"
#include "trainer/requests.pb.h"

namespace drover {

// Trains a small model for a few steps on all ranks, and again on this rank alone with the
// reference kernels in fp32 on the CPU. Returns comparisons of the losses and of the gradients.
// Every rank must call it.
absl::StatusOr<std::vector<Comparison>> CompareTraining(const Compute& compute, World& world,
                                                        Collective& collective);

}  // namespace drover
