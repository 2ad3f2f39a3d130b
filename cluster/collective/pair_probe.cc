#include "cluster/collective/pair_probe.h"

#include <array>

namespace drover {
namespace {

absl::StatusOr<Probe> ProbeWithin(World& pair, at::Device device, const NcclConfig& nccl) {
  ASSIGN_OR_RETURN(const auto collective, MakeCollective(pair, device, nccl));
  ASSIGN_OR_RETURN(Probe probe, ProbeCollective(pair, *collective, device));
  collective->Close().IgnoreError();  // The link has shown that it works.
  return probe;
}

}  // namespace

int LinkStride(const World& world) {
  return world.local_size() < world.size() ? world.local_size() : 1;
}

absl::StatusOr<std::optional<PairProbe>> ProbePair(World& world, at::Device device,
                                                   const NcclConfig& nccl, PairRound round,
                                                   double seconds) {
  const bool leads = world.rank() / round.stride % 2 == round.parity;
  const int peer = world.rank() + (leads ? round.stride : -round.stride);
  ASSIGN_OR_RETURN(const auto pair, world.Split(std::max(peer, world.rank())));
  if (pair->size() == 1) return std::nullopt;
  pair->set_timeout_seconds(seconds);
  return PairProbe{.peer = peer, .result = ProbeWithin(*pair, device, nccl)};
}

absl::StatusOr<std::vector<LinkResults>> ProbeLinks(World& world, at::Device device,
                                                    const NcclConfig& nccl, double seconds,
                                                    const std::function<void(int)>& on_round) {
  const int stride = LinkStride(world);
  const std::array<PairRound, 4> rounds = {{{stride, 0}, {stride, 1}, {1, 0}, {1, 1}}};
  std::vector<LinkResults> ranks(world.size());
  for (int i = 0; i < (stride > 1 ? 4 : 2); ++i) {
    on_round(i);
    ASSIGN_OR_RETURN(const auto own, ProbePair(world, device, nccl, rounds[i], seconds));
    // By rank: whether it probed, and one more than the peer that it could not reach.
    std::vector<uint64_t> slots(2 * ranks.size());
    const size_t slot = 2 * static_cast<size_t>(world.rank());
    slots[slot] = own ? 1 : 0;
    slots[slot + 1] = own && !own->result.ok() ? own->peer + 1 : 0;
    RETURN_IF_ERROR(world.Sum(std::span(slots)));
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank].probed += static_cast<int>(slots[2 * rank]);
      const auto peer = static_cast<int>(slots[(2 * rank) + 1]) - 1;
      if (peer >= 0) ranks[rank].unreachable.push_back(peer);
    }
  }
  return ranks;
}

std::optional<int> SuspectRank(std::span<const LinkResults> ranks) {
  std::optional<int> suspect;
  double worst = 0;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    if (ranks[rank].unreachable.empty()) continue;
    const double share = static_cast<double>(ranks[rank].unreachable.size()) / ranks[rank].probed;
    if (share < worst) continue;
    worst = share;
    suspect = rank;
  }
  return suspect;
}

}  // namespace drover
