// Runs all-reduces between two ranks at a time, to find which link of the network is slow or
// broken.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/collective/probe.h"

namespace drover {

// Selects a set of disjoint pairs of neighbouring ranks. `parity` 0 pairs the first with the
// second, the third with the fourth, and so on; `parity` 1 pairs the second with the third.
struct PairRound {
  // If true, a rank's neighbours have the same local rank on adjacent nodes. If false, they have
  // adjacent local ranks on the same node.
  bool between_nodes = false;
  int parity = 0;
};

// The result of probing the link between this rank and `peer`.
struct PairProbe {
  int peer = 0;
  absl::StatusOr<Probe> result;
};

// Probes the link to this rank's peer in `round`, or returns nothing if it has no peer. Each
// operation times out after `seconds`. Every rank must call it.
absl::StatusOr<std::optional<PairProbe>> ProbePair(World& world, at::Device device,
                                                   const NcclConfig& nccl, PairRound round,
                                                   double seconds);

// How many of its links one rank probed, and which of them failed.
struct LinkResults {
  std::string host;
  int probed = 0;
  std::vector<int> unreachable;  // The ranks with which the all-reduce failed.
};

// Probes each rank's links to its neighbours, on its own node and on the nodes before and after it,
// and returns the results of all ranks. Calls `on_round` with the round's index before each of the
// four rounds. Every rank must call it.
absl::StatusOr<std::vector<LinkResults>> ProbeLinks(World& world, at::Device device,
                                                    const NcclConfig& nccl, double seconds,
                                                    const std::function<void(int)>& on_round);

// Returns the rank with the largest fraction of failed links, or nothing if no link failed. A tie
// goes to the rank with more failed links, and then to the higher rank. Returns an error if the
// whole network is at fault: half of the nodes or more have failed links that do not touch that
// rank's node.
absl::StatusOr<std::optional<int>> SuspectRank(std::span<const LinkResults> ranks);

}  // namespace drover
