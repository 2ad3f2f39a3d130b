// The range of TCP ports to which a site's firewall confines a job that spans nodes.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/status.h"

namespace drover {

inline constexpr const char* kPortsVariable = "DROVER_PORTS";

// The default, port 0 alone, stands for any free port.
struct PortRange {
  int first = 0;
  int last = 0;  // Inclusive.
};

// Returns the range that DROVER_PORTS gives as FIRST-LAST, or nothing if the variable is not set.
absl::StatusOr<std::optional<PortRange>> AllowedPorts();

// Returns the highest `count` ports of `range` that are free on this host, or all that are.
std::vector<int> HighestFreePorts(PortRange range, size_t count);

}  // namespace drover
