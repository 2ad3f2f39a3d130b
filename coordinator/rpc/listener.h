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

// Accepts a server's TCP connections, and bounds those that have not shown a token. When there are
// too many, the oldest is closed to make room, so idle or slow clients cannot keep others out.
// Thread-safe.
class Listener {
 public:
  // All are about connections that have not shown a token.
  struct Limits {
    int connections = 0;       // Each takes two open files.
    double grace_seconds = 0;  // None is closed for a newer one before this age.
    double seconds = 0;        // All are closed at this age.
  };

  // Takes over `socket`, which does not block. `peer` is "HOST:PORT", with the host in digits and
  // without brackets. To end the connection, call shutdown before close.
  using Handler = std::function<void(int socket, const std::string& peer)>;

  // An empty `address` stands for all of this machine's, and port 0 for any that is free.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& address, int port,
                                                        Limits limits);

  Listener(int socket, int port, Limits limits) : socket_(socket), port_(port), limits_(limits) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }

  // Calls `handler` for each connection, on a thread of its own. Call it once.
  void Start(Handler handler);

  // Refuses new connections, and closes those without a token. `handler` is not called again.
  void Stop();

  // Lifts the limits from the connection of `peer`, which has shown the token.
  void Authenticate(std::string_view peer);

 private:
  struct Connection {
    int socket = -1;  // A duplicate, so its number stays ours when the server closes its own.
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
