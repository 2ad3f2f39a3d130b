// HTTP requests through libcurl. They follow redirects, honour the usual proxy and certificate
// environment variables, time out on a silent server, and wait for a busy one. The status
// Unavailable means that no complete reply arrived.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover::hub {

// Returns `text` with *** in place of the user name and password of any URL in it.
std::string WithoutCredentials(std::string_view text);

// A URL to request. The bearer token, if any, is sent only to the host that `url` names, and not to
// a host that it redirects to.
struct HttpRequest {
  std::string url;
  std::string token;
};

// The status code and headers of a reply.
struct HttpReply {
  int status = 0;
  // The headers by lower-case name, including those of redirects. The last value of each wins.
  std::map<std::string, std::string> headers;
};

absl::StatusOr<HttpReply> HttpHead(const HttpRequest& request);

// Receives the reply's status code and the next piece of its body.
using HttpSink = std::function<absl::Status(int, std::string_view)>;

// Requests the body from byte `first` on, and passes it to `sink`. A server either honours the
// range with status 206, or ignores it and sends the whole body with 200. Returns the status code,
// or the first error that `sink` returned.
absl::StatusOr<int> HttpGet(const HttpRequest& request, int64_t first, const HttpSink& sink);

}  // namespace drover::hub
