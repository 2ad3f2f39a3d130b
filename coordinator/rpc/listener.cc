#include "coordinator/rpc/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace drover {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kPollMilliseconds = 500;
constexpr double kRetrySeconds = 0.01;

void SetOption(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof(value));
}

absl::StatusOr<int> ListenOn(const std::string& address, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &wanted, &found);
  if (error != 0) return Failure("%s", ::gai_strerror(error));
  const absl::Cleanup free = [found] { ::freeaddrinfo(found); };
  absl::Status status;
  for (const addrinfo* choice = found; choice != nullptr; choice = choice->ai_next) {
    const int socket = ::socket(choice->ai_family, SOCK_STREAM | kSocketFlags, 0);
    if (socket >= 0) {
      SetOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
      SetOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
      if (::bind(socket, choice->ai_addr, choice->ai_addrlen) == 0 &&
          ::listen(socket, SOMAXCONN) == 0) {
        return socket;
      }
    }
    status = Failure("%s", std::strerror(errno));
    if (socket >= 0) ::close(socket);
  }
  return status;
}

// Returns the numeric host and port of `socket`. `name` is getsockname or getpeername.
std::pair<std::string, std::string> NumericAddress(int socket,
                                                   int (*name)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  name(socket, address, &size);
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  // An IPv6 socket reports its IPv4 peers with the prefix "::ffff:".
  return {std::string(absl::StripPrefix(host.data(), "::ffff:")), port.data()};
}

bool HasEnded(int socket) {
  pollfd entry{.fd = socket};
  return ::poll(&entry, 1, 0) > 0;
}

void Disconnect(int socket) {
  ::shutdown(socket, SHUT_RDWR);
  ::close(socket);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const std::string& address, int port,
                                                         Limits limits) {
  absl::StatusOr<int> socket = ListenOn(address.empty() ? "::" : address, port);
  if (!socket.ok() && address.empty()) socket = ListenOn("0.0.0.0", port);  // IPv6 may be disabled.
  RETURN_IF_ERROR(socket.status());
  return std::make_unique<Listener>(
      *socket, std::stoi(NumericAddress(*socket, &::getsockname).second), limits);
}

Listener::~Listener() {
  Stop();
  ::close(socket_);
}

void Listener::Start(Handler handler) {
  acceptor_ = std::jthread([this, handler = std::move(handler)](const std::stop_token& stop) {
    KeepAccepting(stop, handler);
  });
}

void Listener::Stop() {
  acceptor_.request_stop();
  ::shutdown(socket_, SHUT_RDWR);  // This also wakes the acceptor from its poll.
  if (acceptor_.joinable()) acceptor_.join();
  CloseExpired(0);
}

void Listener::Authenticate(std::string_view peer) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unauthenticated_, [peer](const Connection& connection) {
    if (connection.peer != peer) return false;
    ::close(connection.socket);
    return true;
  });
}

void Listener::KeepAccepting(const std::stop_token& stop, const Handler& handler) {
  while (!stop.stop_requested()) {
    pollfd entry{.fd = socket_, .events = POLLIN};
    const bool waiting = ::poll(&entry, 1, kPollMilliseconds) > 0 && (entry.revents & POLLIN) != 0;
    CloseExpired(limits_.seconds);
    if (waiting && !(MakeRoom() && Accept(handler))) SleepFor(kRetrySeconds);
  }
}

bool Listener::Accept(const Handler& handler) {
  const int socket = ::accept4(socket_, nullptr, nullptr, kSocketFlags);
  if (socket < 0) return false;
  const int duplicate = ::fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) {
    ::close(socket);
    return false;
  }
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  const auto [host, port] = NumericAddress(socket, &::getpeername);
  const std::string peer = absl::StrCat(host, ":", port);
  {
    const std::scoped_lock lock(mutex_);
    unauthenticated_.push_back({.socket = duplicate, .peer = peer});
  }
  handler(socket, peer);
  return true;
}

// Closes the unauthenticated connections that have ended or are at least `seconds` old.
void Listener::CloseExpired(double seconds) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unauthenticated_, [seconds](const Connection& connection) {
    if (connection.age.seconds() < seconds && !HasEnded(connection.socket)) return false;
    Disconnect(connection.socket);
    return true;
  });
}

// Closes the oldest unauthenticated connection if their number is at the limit. Returns false if
// that connection is still in its grace period, in which case the new one waits in the backlog.
bool Listener::MakeRoom() {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(unauthenticated_) < limits_.connections) return true;
  if (unauthenticated_.front().age.seconds() < limits_.grace_seconds) return false;
  Disconnect(unauthenticated_.front().socket);
  unauthenticated_.pop_front();
  return true;
}

}  // namespace drover
