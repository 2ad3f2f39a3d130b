#include "coordinator/dashboard/http_server.h"

// A browser sends the cookies of every server on localhost, whatever its port, and those can exceed
// cpp-httplib's default of 8 KiB for a header.
#define CPPHTTPLIB_HEADER_MAX_LENGTH 32768

#include <httplib.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include "common/clock.h"
#include "coordinator/rpc/listener.h"

namespace drover::dashboard {
namespace {

// The time limit is long because the page's scripts are fetched without a token, and may take a
// while to download through a slow tunnel.
constexpr Listener::Limits kUnauthenticatedLimits{
    .connections = 48, .grace_seconds = 0.1, .seconds = 60};
constexpr int kMaxConnections = 128;
constexpr time_t kRequestSeconds = 5;  // The time that a client has to send its whole request.
constexpr time_t kWriteSeconds = 10;   // The longest that a client may stall the response.
constexpr size_t kMaxBodyBytes = 1024;
constexpr size_t kMaxPathBytes = 256;
constexpr int kMaxNiceness = 19;

// Lets a burst of 100 requests through at once, and after that 10 a second. Thread-safe.
class RateLimiter {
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

// Returns the HTTP error status for a request that is rejected before its body is read, or nullopt
// if the request is acceptable.
std::optional<int> RejectionStatus(const httplib::Request& request) {
  if (request.get_header_value_u64("Content-Length") > kMaxBodyBytes ||
      request.has_header("Transfer-Encoding")) {
    return 413;
  }
  if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") return 405;
  if (request.path.size() > kMaxPathBytes) return 414;
  return std::nullopt;
}

HttpRequest ToHttpRequest(const httplib::Request& request) {
  const std::string origin = request.get_header_value("Origin");
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  // Either header may prove that the request is same-origin, because older browsers send no
  // Sec-Fetch-Site and a proxy may rewrite Host.
  const bool same_origin =
      origin.ends_with("://" + request.get_header_value("Host")) || site == "same-origin";
  return {.method = request.method == "POST" ? "POST" : "GET",
          .path = request.path,
          .query = {request.params.begin(), request.params.end()},
          .authorization = request.get_header_value("Authorization"),
          .cross_origin = !origin.empty() && !same_origin};
}

// Answers one request on each connection that the Listener accepts. Thread-safe.
class Responder final : private httplib::Server, public std::enable_shared_from_this<Responder> {
 public:
  Responder(std::unique_ptr<Listener> listener, Priority priority,
            std::shared_ptr<HttpHandler> handler)
      : listener_(std::move(listener)), priority_(priority), handler_(std::move(handler)) {
    // The Listener owns the listening socket, but cpp-httplib assumes that it is shutting down
    // unless svr_sock_ is a valid descriptor.
    svr_sock_ = 0;
    set_payload_max_length(kMaxBodyBytes);
    set_default_headers({
        {"Accept-Ranges", "none"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
         "img-src 'self' data: blob:; connect-src 'self'; frame-ancestors 'none'"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    });
    set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      const std::optional<int> rejection = RejectionStatus(request);
      if (rejection) response.status = *rejection;
      return rejection ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    const auto respond = [this](const httplib::Request& request, httplib::Response& response) {
      Respond(request, response);
    };
    Get(".*", respond).Post(".*", respond);
    // cpp-httplib gives 416 for a Range that it cannot parse, before it looks for a route.
    set_error_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (response.status != 416) return HandlerResponse::Unhandled;
      response.status = RejectionStatus(request).value_or(200);
      if (response.status == 200) Respond(request, response);
      return HandlerResponse::Handled;
    });
  }

  Listener& listener() { return *listener_; }
  bool is_idle() const { return connections_ == 0; }

  // Serves `socket` on a new thread, so that a slow client does not hold up the others.
  void TakeConnection(int socket, const std::string& peer) {
    // On Linux, niceness belongs to the calling thread, and the threads that it starts inherit it.
    if (priority_ == Priority::kLowest) {
      ::setpriority(PRIO_PROCESS, ::syscall(SYS_gettid), kMaxNiceness);
    }
    if (++connections_ > kMaxConnections) return Close(socket);
    try {
      std::thread([self = shared_from_this(), socket, peer] {
        self->Serve(socket, peer);
      }).detach();
    } catch (const std::system_error&) {
      Close(socket);
    }
  }

 private:
  void Serve(int socket, const std::string& peer) {
    httplib::detail::SocketStream stream(socket, kRequestSeconds, 0, kWriteSeconds, 0,
                                         1000 * kRequestSeconds, std::chrono::steady_clock::now());
    bool closed = false;
    // HTTP lets a server answer a request for a range with the whole body.
    const auto ignore_range = [](httplib::Request& request) { request.ranges.clear(); };
    process_request(stream, peer, 0, "", 0, /*close_connection=*/true, closed, ignore_range);
    Close(socket);
  }

  void Close(int socket) {
    ::shutdown(socket, SHUT_RDWR);
    ::close(socket);
    --connections_;
  }

  void Respond(const httplib::Request& raw, httplib::Response& response) {
    const HttpRequest request = ToHttpRequest(raw);
    if (handler_->IsAuthorised(request)) {
      listener_->Authenticate(raw.remote_addr);
      rate_limiter_.Wait();
    }
    HttpResponse answer = handler_->Serve(request);
    response.status = answer.status;
    response.set_header("Cache-Control", answer.cacheable ? "max-age=86400" : "no-store");
    if (answer.static_body.empty())
      return response.set_content(std::move(answer.body), answer.type);
    response.set_content_provider(
        answer.static_body.size(), answer.type,
        [body = answer.static_body](size_t offset, size_t length, httplib::DataSink& sink) {
          return sink.write(body.data() + offset, length);
        });
  }

  const std::unique_ptr<Listener> listener_;
  const Priority priority_;
  const std::shared_ptr<HttpHandler> handler_;
  RateLimiter rate_limiter_;
  std::atomic<int> connections_ = 0;
};

// Connects a Listener to a Responder, which the connections' threads may keep alive for longer.
class HttplibServer final : public HttpServer {
 public:
  explicit HttplibServer(std::shared_ptr<Responder> responder) : responder_(std::move(responder)) {
    responder_->listener().Start(
        [this](int socket, const std::string& peer) { responder_->TakeConnection(socket, peer); });
  }

  // The short wait lets the response to a stop request get out before the coordinator exits.
  ~HttplibServer() override {
    for (const Stopwatch waited; !responder_->is_idle() && waited.seconds() < 0.2;) SleepFor(0.01);
    responder_->listener().Stop();
  }

  int port() const override { return responder_->listener().port(); }

 private:
  const std::shared_ptr<Responder> responder_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& address, int port, Priority priority, std::shared_ptr<HttpHandler> handler) {
  auto listener = Listener::Open(address, port, kUnauthenticatedLimits);
  if (!listener.ok()) {
    return BadInput("cannot listen on %s, port %d: %s. Choose another --port or --listen.", address,
                    port, listener.status().message());
  }
  return std::make_unique<HttplibServer>(
      std::make_shared<Responder>(*std::move(listener), priority, std::move(handler)));
}

}  // namespace drover::dashboard
