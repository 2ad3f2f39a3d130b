// A small HTTP server for the dashboard. This header hides cpp-httplib, which is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover::dashboard {

struct HttpRequest {
  std::string method;  // "GET" or "POST". A HEAD request is passed on as "GET".
  std::string path;
  std::map<std::string, std::string> query;
  std::string authorization;  // The Authorization header, or "".
  bool cross_origin = false;  // True if the browser says that another site's page sent it.
};

struct HttpResponse {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  // If not empty, this is sent instead of `body`, without being copied. The bytes must be static.
  std::string_view static_body;
  bool cacheable = false;
};

// The CPU priority of the server's threads. A coordinator uses kLowest (nice 19), so that the
// dashboard does not slow down training on the same machine.
enum class Priority : uint8_t { kLowest, kNormal };

// Answers the requests of an HttpServer. A handler is called from several threads at once, and may
// still be called briefly after the server has been destroyed.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;
  virtual bool IsAuthorised(const HttpRequest& request) const = 0;
  virtual HttpResponse Serve(const HttpRequest& request) = 0;
};

// Serves one request on each connection, and refuses requests that are too large or too slow. When
// many connections are open, those without a valid token are closed to make room for new ones.
class HttpServer {
 public:
  // Starts serving in the background. Port 0 means any free port.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address, int port,
                                                           Priority priority,
                                                           std::shared_ptr<HttpHandler> handler);

  // Stops accepting connections. Waits only briefly for the responses that are in progress.
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace drover::dashboard
