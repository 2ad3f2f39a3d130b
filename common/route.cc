#include "common/route.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"

namespace drover {
namespace {

// Connecting a UDP socket only makes the kernel choose its source address.
std::optional<in_addr_t> SourceAddressTowards(const std::string& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* target = nullptr;
  if (::getaddrinfo(host.c_str(), "9", &hints, &target) != 0) return std::nullopt;
  const int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_in source{};
  socklen_t size = sizeof(source);
  const bool found = socket >= 0 && ::connect(socket, target->ai_addr, target->ai_addrlen) == 0 &&
                     ::getsockname(socket, reinterpret_cast<sockaddr*>(&source), &size) == 0;
  if (socket >= 0) ::close(socket);
  ::freeaddrinfo(target);
  return found ? std::optional(source.sin_addr.s_addr) : std::nullopt;
}

}  // namespace

std::optional<std::string> InterfaceTowards(const std::string& host) {
  const std::optional<in_addr_t> source = SourceAddressTowards(host);
  ifaddrs* interfaces = nullptr;
  if (!source || ::getifaddrs(&interfaces) != 0) return std::nullopt;
  const absl::Cleanup free = [interfaces] { ::freeifaddrs(interfaces); };
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    const auto* address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr);
    if (address != nullptr && address->sin_family == AF_INET &&
        address->sin_addr.s_addr == *source && (entry->ifa_flags & IFF_LOOPBACK) == 0) {
      return entry->ifa_name;
    }
  }
  return std::nullopt;
}

}  // namespace drover
