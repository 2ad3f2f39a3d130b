#include "cluster/collective/probe.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "common/clock.h"

namespace drover {
namespace {

// All-reduces `values`. After a failure MPI may still write to the buffer, so it is then never
// freed.
absl::Status AllReduceOrLeak(Collective& collective, const at::Tensor& values) {
  static std::vector<at::Tensor> leaked;
  absl::Status summed = collective.AllReduceSum(values);
  if (!summed.ok()) leaked.push_back(values);
  return summed;
}

}  // namespace

absl::StatusOr<Probe> ProbeCollective(const World& world, Collective& collective,
                                      at::Device device) {
  constexpr int kRounds = 3;
  const at::Tensor values = at::empty({device.is_cpu() ? 1 << 20 : 32 << 20}, device);
  const auto bytes = static_cast<int64_t>(values.nbytes());
  // The first all-reduce sets up the connections, so it is not timed.
  RETURN_IF_ERROR(AllReduceOrLeak(collective, values.fill_(1)));

  const Traffic before = ReadTraffic();
  double seconds = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    values.fill_(1);
    const Stopwatch stopwatch;
    RETURN_IF_ERROR(AllReduceOrLeak(collective, values));
    seconds = std::min(seconds, stopwatch.seconds());
  }
  if (!values.eq(world.size()).all().item<bool>()) {
    return Failure("a trial %s all-reduce gave wrong sums", collective.name());
  }
  const double sent = 2.0 * static_cast<double>(bytes) * (world.size() - 1) / world.size();
  return Probe{.bandwidth = sent / seconds,
               .transport = world.local_size() == world.size()
                                ? Transport{.name = "within one node"}
                                : IdentifyTransport(before, ReadTraffic(), kRounds * bytes)};
}

}  // namespace drover
