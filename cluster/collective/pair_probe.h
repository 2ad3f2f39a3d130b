// Probes of two ranks at a time, which tell a slow or broken link from the rest of the network.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cluster/collective/probe.h"

namespace drover {

// Rank r is paired with r + stride. A round takes every other such pair, so no rank is in two.
struct PairRound {
  int stride = 1;
  int parity = 0;
};

// The distance to the same worker of the next node or, on a single node, to the next rank.
int LinkStride(const World& world);

struct PairProbe {
  int peer = 0;
  absl::StatusOr<Probe> result;
};

// Probes this rank's pair of `round`, if it is in one, and waits for its peer for up to `seconds`
// at a time. Every rank must call it.
absl::StatusOr<std::optional<PairProbe>> ProbePair(World& world, at::Device device,
                                                   const NcclConfig& nccl, PairRound round,
                                                   double seconds);

// What one rank found of its links.
struct LinkResults {
  int probed = 0;
  std::vector<int> unreachable;  // Peers.
};

// Probes each rank's links to its neighbours, on its own node and on the next and last. Returns all
// ranks' results. `on_round` is called before each round. Every rank must call it.
absl::StatusOr<std::vector<LinkResults>> ProbeLinks(World& world, at::Device device,
                                                    const NcclConfig& nccl, double seconds,
                                                    const std::function<void(int)>& on_round);

// The rank with the largest share of failed links, and of several the last. Empty if none failed.
std::optional<int> SuspectRank(std::span<const LinkResults> ranks);

}  // namespace drover
