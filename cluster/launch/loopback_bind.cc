// A library for LD_PRELOAD that replaces bind(), so that a program that asks to listen on every
// network interface listens on loopback only. The launcher preloads it into a local mpirun.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  sockaddr_in ipv4{};
  sockaddr_in6 ipv6{};
  if (size >= sizeof(ipv4) && address->sa_family == AF_INET) {
    ipv4 = *reinterpret_cast<const sockaddr_in*>(address);
    if (ipv4.sin_addr.s_addr == htonl(INADDR_ANY)) ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return static_cast<int>(::syscall(SYS_bind, socket, &ipv4, sizeof(ipv4)));
  }
  if (size >= sizeof(ipv6) && address->sa_family == AF_INET6) {
    ipv6 = *reinterpret_cast<const sockaddr_in6*>(address);
    if (IN6_IS_ADDR_UNSPECIFIED(&ipv6.sin6_addr)) ipv6.sin6_addr = in6addr_loopback;
    return static_cast<int>(::syscall(SYS_bind, socket, &ipv6, sizeof(ipv6)));
  }
  return static_cast<int>(::syscall(SYS_bind, socket, address, size));
}
