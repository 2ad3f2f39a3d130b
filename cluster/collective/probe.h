#pragma once

#include "cluster/collective/collective.h"
#include "cluster/collective/traffic.h"

namespace drover {

struct Probe {
  // In bytes a second that each rank sends, taking an allreduce among n to send 2 (n - 1) / n times
  // its size. NVIDIA's tests call that the bus bandwidth. It is 0 for a lone rank.
  double bandwidth = 0;
  Transport transport;  // From this rank's node.
};

// Times a few allreduces, of 128 MB on GPUs and 4 MB on CPUs, and checks their sums. Every rank
// must call it.
absl::StatusOr<Probe> ProbeCollective(const World& world, Collective& collective,
                                      at::Device device);

}  // namespace drover
