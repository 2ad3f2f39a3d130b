// Measures a collective's bandwidth, and finds which network carries its traffic.
#pragma once

#include "cluster/collective/collective.h"
#include "cluster/collective/traffic.h"

namespace drover {

// The result of ProbeCollective.
struct Probe {
  // The bus bandwidth in bytes per second, as nccl-tests defines it: in an all-reduce among n
  // ranks, each is taken to send 2 (n - 1) / n times the buffer's size. It is 0 for a single rank.
  double bandwidth = 0;
  Transport transport;  // The network that carried this node's outgoing traffic.
};

// Times a few all-reduces, of 128 MB on GPUs and 4 MB on CPUs, and checks their results. Every rank
// must call it.
absl::StatusOr<Probe> ProbeCollective(const World& world, Collective& collective,
                                      at::Device device);

}  // namespace drover
