// The TCP listener in front of both the coordinator's gRPC server and the dashboard's HTTP server.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "common/clock.h"
#include "common/status.h"

namespace drover {

// Accepts a server's TCP connections, and limits the unauthenticated ones, which are those that
// have not yet presented a valid token. When there are too many, the oldest is closed to make room,
// so idle or slow clients cannot lock others out. Thread-safe.
class Listener {
 public:
  // These limits apply only to unauthenticated connections.
  struct Limits {
    int connections = 0;       // How many may be open at once. Each takes two file descriptors.
    double grace_seconds = 0;  // A connection younger than this is never closed to make room.
    double seconds = 0;        // A connection is closed when it reaches this age.
  };

  // A handler takes ownership of the non-blocking `socket`. `peer` is "HOST:PORT", with a numeric
  // host and no brackets. To end the connection, the handler must call shutdown before close,
  // because the Listener may still hold a duplicate of the descriptor.
  using Handler = std::function<void(int socket, const std::string& peer)>;

  // Binds and listens. An empty `address` means all interfaces, and port 0 means any free port.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& address, int port,
                                                        Limits limits);

  Listener(int socket, int port, Limits limits) : socket_(socket), port_(port), limits_(limits) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }

  // Starts one background thread that calls `handler` for each new connection. Call this only once.
  void Start(Handler handler);

  // Stops accepting, and closes the unauthenticated connections. The handler is not called again.
  void Stop();

  // Exempts the connection of `peer` from the limits. Call this once `peer` has sent a valid token.
  void Authenticate(std::string_view peer);

 private:
  struct Connection {
    // A duplicate of the handler's descriptor, which stays valid after the handler closes its own.
    int socket = -1;
    std::string peer;
    Stopwatch age;
  };

  void KeepAccepting(const std::stop_token& stop, const Handler& handler);
  bool Accept(const Handler& handler);
  void CloseExpired(double seconds);
  bool MakeRoom();

  const int socket_;
  const int port_;
  const Limits limits_;

  std::mutex mutex_;
  std::deque<Connection> unauthenticated_;  // Oldest first. Guarded by mutex_.
  std::jthread acceptor_;
};

}  // namespace drover
