// Only http_server.cc includes cpp-httplib, which is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover::dashboard {

struct HttpRequest {
  std::string method;  // GET, which includes HEAD, or POST.
  std::string path;
  std::map<std::string, std::string> query;
  std::string authorization;
  bool cross_origin = false;  // A browser says that another site's page sent it.
};

struct HttpResponse {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::string_view static_body;  // In place of `body`, and never copied.
  bool cacheable = false;
};

enum class Priority : uint8_t { kLowest, kNormal };

// It is called from several threads, and may briefly outlive the server.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;
  virtual bool IsAuthorised(const HttpRequest& request) const = 0;
  virtual HttpResponse Serve(const HttpRequest& request) = 0;
};

// Refuses requests that are large or slow. Those that are not authorised make way for newer ones.
class HttpServer {
 public:
  // Port 0 takes any that is free.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address, int port,
                                                           Priority priority,
                                                           std::shared_ptr<HttpHandler> handler);

  // Does not wait for a client that dawdles.
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace drover::dashboard
