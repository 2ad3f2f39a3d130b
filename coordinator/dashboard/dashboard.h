#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/run_dir.h"
#include "coordinator/dashboard/http_server.h"

namespace drover::dashboard {

// The page, its API and /metrics, for as long as this object lives. It shares nothing with training
// but the run directories.
class Dashboard {
 public:
  // There must be a run. Without a `port`, it takes the first run's usual one, or else any. At
  // the lowest priority it reads nothing until someone visits.
  static absl::StatusOr<Dashboard> Start(const std::vector<RunDir>& runs, Priority priority,
                                         const std::string& address = "127.0.0.1",
                                         std::optional<int> port = std::nullopt);

  int port() const { return server_->port(); }

  // It is new for each server.
  const std::string& token() const { return token_; }

  // The first is safe to store, and the second opens the page.
  const std::string& url() const { return url_; }
  std::string url_with_token() const { return url_ + "?token=" + token_; }

 private:
  std::unique_ptr<HttpServer> server_;
  std::string url_;
  std::string token_;
};

}  // namespace drover::dashboard

namespace drover {
using dashboard::Dashboard;  // Transitional.
using dashboard::Priority;
}  // namespace drover
