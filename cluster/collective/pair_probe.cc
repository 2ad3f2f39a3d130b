#include "cluster/collective/pair_probe.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cluster/collective/deadline.h"
#include "common/host.h"

namespace drover {
namespace {

// Returns this rank's peer in `round`, if it has one.
std::optional<int> PeerIn(const World& world, PairRound round) {
  const int stride = round.between_nodes ? world.local_size() : 1;
  const int position = round.between_nodes ? world.rank() / stride : world.local_rank();
  const int direction = position % 2 == round.parity ? 1 : -1;
  const int peer = world.rank() + (direction * stride);
  const bool exists = round.between_nodes
                          ? peer >= 0 && peer < world.size()
                          : position + direction >= 0 && position + direction < world.local_size();
  return exists ? std::optional(peer) : std::nullopt;
}

absl::StatusOr<Probe> ProbeWithin(const std::shared_ptr<World>& pair, at::Device device,
                                  const NcclConfig& nccl) {
  const auto probe = [=]() -> absl::StatusOr<Probe> {
    ASSIGN_OR_RETURN(const auto collective, MakeCollective(*pair, device, nccl));
    ASSIGN_OR_RETURN(Probe found, ProbeCollective(*pair, *collective, device));
    // The link works, so a failure to shut down does not count against it.
    collective->Close().IgnoreError();
    return found;
  };
  if (device.is_cpu()) return probe();
  // A blocking NCCL call has no deadline, so the probe runs on a thread that can be abandoned. The
  // probe's only MPI call comes first and times out within half of this limit, so an abandoned
  // thread never calls MPI again.
  return RunWithTimeout("an NCCL probe", 2 * pair->timeout_seconds(), probe);
}

}  // namespace

absl::StatusOr<std::optional<PairProbe>> ProbePair(World& world, at::Device device,
                                                   const NcclConfig& nccl, PairRound round,
                                                   double seconds) {
  const int peer = PeerIn(world, round).value_or(world.rank());
  ASSIGN_OR_RETURN(const std::shared_ptr<World> pair, world.Split(std::max(peer, world.rank())));
  if (pair->size() == 1) return std::nullopt;
  pair->set_timeout_seconds(seconds);
  return PairProbe{.peer = peer, .result = ProbeWithin(pair, device, nccl)};
}

absl::StatusOr<std::vector<LinkResults>> ProbeLinks(World& world, at::Device device,
                                                    const NcclConfig& nccl, double seconds,
                                                    const std::function<void(int)>& on_round) {
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, world.AllGather(HostName()));
  std::vector<LinkResults> ranks(hosts.size());
  for (size_t rank = 0; rank < ranks.size(); ++rank) ranks[rank].host = hosts[rank];

  for (int i = 0; i < 4; ++i) {
    on_round(i);
    const PairRound round{.between_nodes = i < 2, .parity = i % 2};
    ASSIGN_OR_RETURN(const auto own, ProbePair(world, device, nccl, round, seconds));
    // Each rank fills two slots, and the sum shares them with all ranks. The first is 1 if the rank
    // probed a link. The second is its peer's rank plus 1 if the probe failed, and otherwise 0.
    std::vector<uint64_t> slots(2 * ranks.size());
    const size_t slot = 2 * static_cast<size_t>(world.rank());
    slots[slot] = own ? 1 : 0;
    slots[slot + 1] = own && !own->result.ok() ? own->peer + 1 : 0;
    RETURN_IF_ERROR(world.AllReduceSum(std::span(slots)));
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank].probed += static_cast<int>(slots[2 * rank]);
      const auto peer = static_cast<int>(slots[(2 * rank) + 1]) - 1;
      if (peer >= 0) ranks[rank].unreachable.push_back(peer);
    }
  }
  return ranks;
}

absl::StatusOr<std::optional<int>> SuspectRank(std::span<const LinkResults> ranks) {
  const auto badness = [&](int rank) {
    const auto failed = static_cast<double>(ranks[rank].unreachable.size());
    return std::pair(failed / std::max(1, ranks[rank].probed), failed);
  };
  int suspect = 0;
  for (int rank = 1; rank < std::ssize(ranks); ++rank) {
    if (badness(rank) >= badness(suspect)) suspect = rank;
  }
  if (ranks[suspect].unreachable.empty()) return std::nullopt;

  std::set<std::string> hosts;
  std::set<std::string> failing_elsewhere;
  for (const auto& [host, probed, unreachable] : ranks) {
    hosts.insert(host);
    for (const int peer : unreachable) {
      if (host == ranks[suspect].host || ranks[peer].host == ranks[suspect].host) continue;
      failing_elsewhere.insert(host);
    }
  }
  if (2 * failing_elsewhere.size() < hosts.size()) return suspect;
  return Failure(
      "probed in pairs after the hang, most nodes have a link that fails, so the cause is the "
      "network or NCCL's settings. Run `drover doctor` with NCCL_DEBUG=INFO.");
}

}  // namespace drover
