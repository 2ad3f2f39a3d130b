// Finds the network interface through which this machine reaches another.
#pragma once

#include <optional>
#include <string>

namespace drover {

// The launcher sets this environment variable to a host that every worker can reach. MPI's TCP
// transport is then limited to the interface that leads there.
inline constexpr const char* kRouteHostVariable = "DROVER_ROUTE_HOST";

// Returns the name of the interface from which IPv4 packets to `host` are sent, without sending
// any. Returns nothing if the name does not resolve, there is no route, or the route is loopback.
std::optional<std::string> InterfaceTowards(const std::string& host);

}  // namespace drover
