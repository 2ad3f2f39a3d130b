// Probes of two ranks at a time, which tell a slow or broken link from the rest of the network.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/collective/probe.h"

namespace drover {

// A round takes every other link of one kind, as `parity` says, so that no rank is in two pairs.
struct PairRound {
  bool between_nodes = false;  // To the same worker of the next node, or to the node's next worker.
  int parity = 0;
};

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
  std::string host;
  int probed = 0;
  std::vector<int> unreachable;  // Peers.
};

// Probes each rank's links to its neighbours, on its own node and on the nodes before and after it.
// Returns all ranks' results. `on_round` is called before each round. Every rank must call it.
absl::StatusOr<std::vector<LinkResults>> ProbeLinks(World& world, at::Device device,
                                                    const NcclConfig& nccl, double seconds,
                                                    const std::function<void(int)>& on_round);

// The rank with the largest share of failed links; of several, the one with the most, and then the
// last. Empty if none failed. An error if the fault is the whole network's: half of the nodes or
// more have failed links that do not touch that rank's node.
absl::StatusOr<std::optional<int>> SuspectRank(std::span<const LinkResults> ranks);

}  // namespace drover
