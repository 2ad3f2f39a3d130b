// HTTP requests, through libcurl. They follow redirects, obey the usual proxy and certificate
// variables, and give up on a silent server. A token goes only to the host that `url` names.
// Unavailable means that no whole reply came.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover {

// `text` with *** for any user name and password of a URL in it.
std::string WithoutCredentials(std::string_view text);

struct HubRequest {
  std::string url;
  std::string token;
};

struct HttpReply {
  int status = 0;
  // By lower-case name. After redirects, the last value that each had.
  std::map<std::string, std::string> headers;
};

absl::StatusOr<HttpReply> HttpHead(const HubRequest& request);

// Is given each piece of the body, and the reply's status.
using HttpSink = std::function<absl::Status(int, std::string_view)>;

// Asks for the body from byte `first` on, which a server grants with status 206 or ignores with
// 200. Returns the status, or the first error of `sink`.
absl::StatusOr<int> HttpGet(const HubRequest& request, int64_t first, const HttpSink& sink);

}  // namespace drover
