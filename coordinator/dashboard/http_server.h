// Only http_server.cc includes cpp-httplib, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/status.h"

namespace drover {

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
  bool cacheable = false;
};

enum class Priority : uint8_t { kLowest, kNormal };

// Serves from a few threads, and refuses requests that are large or slow.
class HttpServer {
 public:
  // It is called from several threads, and may briefly outlive the server.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Port 0 takes any that is free.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address, int port,
                                                           Priority priority,
                                                           const Handler& handler);

  // Does not wait for a client that dawdles.
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace drover
