#include "cluster/collective/traffic.h"

#include <fstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

using Counters = std::map<std::string, int64_t>;

template <typename T>
T ReadFirstValue(const Path& file) {
  T value{};
  std::ifstream(file) >> value;
  return value;
}

std::vector<Path> Entries(const Path& folder) {
  return ListFolder(folder).value_or(std::vector<Path>());
}

// Returns the names of the devices that each sent at least 1/64 of `bytes` between the snapshots,
// joined by commas. Returns "" unless together they sent at least half of `bytes`.
std::string BusyDevices(Counters before, const Counters& after, int64_t bytes) {
  std::vector<std::string> names;
  int64_t total = 0;
  for (const auto& [name, count] : after) {
    const int64_t sent = count - before[name];
    if (sent < bytes / 64) continue;
    names.push_back(name);
    total += sent;
  }
  return total >= bytes / 2 ? absl::StrJoin(names, ", ") : "";
}

}  // namespace

Traffic ReadTraffic(const Path& root) {
  constexpr size_t kSentField = 9;
  Traffic traffic;
  std::ifstream interfaces(root / "proc/net/dev");
  for (std::string line; std::getline(interfaces, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::ByAnyChar(": "), absl::SkipEmpty());
    int64_t sent = 0;
    if (fields.size() > kSentField && fields[0] != "lo" &&
        absl::SimpleAtoi(fields[kSentField], &sent)) {
      traffic.sockets[fields[0]] = sent;
    }
  }
  for (const Path& device : Entries(root / "sys/class/infiniband")) {
    for (const Path& port : Entries(device / "ports")) {
      // port_xmit_data counts 4-byte words. Amazon's EFA lacks it, and has only tx_bytes.
      const auto words = ReadFirstValue<int64_t>(port / "counters/port_xmit_data");
      traffic.rdma[device.filename()] +=
          words > 0 ? 4 * words : ReadFirstValue<int64_t>(port / "hw_counters/tx_bytes");
      // The file reads "4: ACTIVE" for an active port.
      traffic.has_fabric |= ReadFirstValue<std::string>(port / "state") == "4:";
    }
  }
  // Slingshot's cards are not listed with the other RDMA devices.
  traffic.has_fabric |= !Entries(root / "sys/class/cxi").empty();
  return traffic;
}

Transport IdentifyTransport(const Traffic& before, const Traffic& after, int64_t bytes) {
  if (const std::string names = BusyDevices(before.sockets, after.sockets, bytes); !names.empty()) {
    return {.name = "TCP on " + names, .leaves_fabric_idle = after.has_fabric};
  }
  const std::string names = BusyDevices(before.rdma, after.rdma, bytes);
  return {.name = names.empty() ? "a network that the kernel does not count" : "RDMA on " + names};
}

}  // namespace drover
