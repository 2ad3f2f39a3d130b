#include "coordinator/dashboard/http_server.h"

#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "common/stopwatch.h"

namespace drover {
namespace {

constexpr size_t kThreads = 8;
constexpr size_t kWaitingRequests = 128;
constexpr size_t kLongestBody = 1024;
constexpr size_t kLongestPath = 256;
constexpr int kLowestPriority = 19;

// Lets a burst of requests through, and then a few a second. Thread-safe.
class Throttle {
 public:
  void Wait() {
    constexpr double kInterval = 0.1;
    constexpr double kBurstSeconds = 100 * kInterval;
    std::unique_lock lock(mutex_);
    const double now = clock_.seconds();
    const double turn = next_turn_ = std::max(next_turn_ + kInterval, now - kBurstSeconds);
    lock.unlock();
    SleepFor(turn - now);
  }

 private:
  std::mutex mutex_;
  Stopwatch clock_;
  double next_turn_ = -1e9;
};

// The HTTP status for a request whose body is not worth reading.
std::optional<int> RefusalOf(const httplib::Request& request) {
  if (request.get_header_value_u64("Content-Length") > kLongestBody ||
      request.has_header("Transfer-Encoding")) {
    return 413;
  }
  if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") return 405;
  if (!request.ranges.empty()) return 416;
  if (request.path.size() > kLongestPath) return 414;
  return std::nullopt;
}

HttpRequest Translate(const httplib::Request& request) {
  const std::string origin = request.get_header_value("Origin");
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  // Older browsers send no Sec-Fetch-Site, and a proxy may rewrite Host, so either will do.
  const bool own =
      origin.ends_with("://" + request.get_header_value("Host")) || site == "same-origin";
  return {.method = request.method == "POST" ? "POST" : "GET",
          .path = request.path,
          .query = {request.params.begin(), request.params.end()},
          .authorization = request.get_header_value("Authorization"),
          .cross_origin = !origin.empty() && !own};
}

void Configure(httplib::Server& server, const HttpServer::Handler& handler) {
  server.new_task_queue = [] {
    return new httplib::ThreadPool(kThreads, kThreads, kWaitingRequests);
  };
  // Its default would let a second server share the port unnoticed.
  server.set_socket_options(
      [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_tcp_nodelay(true);
  server.set_read_timeout(2).set_write_timeout(10).set_payload_max_length(kLongestBody);
  server.set_default_headers({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
       "img-src 'self' data: blob:; connect-src 'self'; frame-ancestors 'none'"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
  });

  server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
    using enum httplib::Server::HandlerResponse;
    const std::optional<int> refusal = RefusalOf(request);
    if (refusal) response.status = *refusal;
    return refusal ? Handled : Unhandled;
  });
  const auto serve = [handler, throttle = std::make_shared<Throttle>()](
                         const httplib::Request& request, httplib::Response& response) {
    throttle->Wait();
    HttpResponse answer = handler(Translate(request));
    response.status = answer.status;
    response.set_header("Cache-Control", answer.cacheable ? "max-age=86400" : "no-store");
    response.set_content(std::move(answer.body), answer.type);
  };
  server.Get(".*", serve).Post(".*", serve);
}

class HttplibServer final : public HttpServer {
 public:
  HttplibServer(std::shared_ptr<httplib::Server> bound, int port, Priority priority)
      : server_(std::move(bound)), port_(port) {
    std::packaged_task<void()> listen([server = server_, priority] {
      // On Linux this is the thread's own, and the pool inherits it.
      if (priority == Priority::kLowest) {
        ::setpriority(PRIO_PROCESS, ::syscall(SYS_gettid), kLowestPriority);
      }
      server->listen_after_bind();
    });
    ended_ = listen.get_future();
    std::thread(std::move(listen)).detach();
  }

  ~HttplibServer() override {
    server_->wait_until_ready();
    server_->stop();
    ended_.wait_for(std::chrono::milliseconds(200));
  }

  int port() const override { return port_; }

 private:
  std::shared_ptr<httplib::Server> server_;
  int port_;
  std::future<void> ended_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address, int port,
                                                              Priority priority,
                                                              const Handler& handler) {
  auto server = std::make_shared<httplib::Server>();
  Configure(*server, handler);
  const int bound = port == 0 ? server->bind_to_any_port(address)
                              : (server->bind_to_port(address, port) ? port : -1);
  if (bound < 0) {
    return BadInput(
        "cannot listen on %s, port %d. Is the port taken, or the address not this "
        "machine's?",
        address, port);
  }
  return std::make_unique<HttplibServer>(std::move(server), bound, priority);
}

}  // namespace drover
