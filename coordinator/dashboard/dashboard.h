// The entry point of the web dashboard, used by the coordinator and by `drover dashboard`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/run_dir.h"
#include "coordinator/dashboard/http_server.h"

namespace drover::dashboard {

// Serves the web page, its JSON API and /metrics for as long as this object lives. It reads only
// the run directories and shares no memory with training.
class Dashboard {
 public:
  // Starts serving `runs`, which must not be empty, and replaces the first run's script token.
  // Without a `port`, it tries the first run's default port and then any free one. With
  // Priority::kLowest, no metrics are read until the first request.
  static absl::StatusOr<Dashboard> Start(const std::vector<RunDir>& runs, Priority priority,
                                         const std::string& address = "127.0.0.1",
                                         std::optional<int> port = std::nullopt);

  int port() const { return server_->port(); }

  // The page token, which is generated anew for each server.
  const std::string& token() const { return token_; }

  // url() holds no secret and is safe to log. url_with_token() is the one that opens the page.
  const std::string& url() const { return url_; }
  std::string url_with_token() const { return url_ + "?token=" + token_; }

 private:
  std::unique_ptr<HttpServer> server_;
  std::string url_;
  std::string token_;
};

}  // namespace drover::dashboard
