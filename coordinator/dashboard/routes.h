// The dashboard's URL routes: the page's files, the JSON API and /metrics.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/run_dir.h"
#include "coordinator/dashboard/http_server.h"
#include "coordinator/dashboard/run_view.h"

namespace drover::dashboard {

// Answers the requests that docs/dashboard.md lists. All but /assets/ need either `token` or the
// script token of the first run. A Routes must be owned by a shared_ptr, because its prefetching
// thread may outlive the server. Thread-safe.
class Routes final : public HttpHandler, public std::enable_shared_from_this<Routes> {
 public:
  Routes(const std::vector<RunDir>& runs, std::string token);

  bool IsAuthorised(const HttpRequest& request) const override;
  HttpResponse Serve(const HttpRequest& request) override;

  // Starts loading the runs' metrics in the background, so that they are ready by the time the
  // browser has loaded Plotly. Only the first call does anything.
  void StartPrefetching();

 private:
  HttpResponse ServeRun(std::string_view path, const HttpRequest& request) const;
  HttpResponse ListRuns() const;
  HttpResponse ServeMetrics() const;

  const std::string token_;
  std::vector<std::unique_ptr<RunView>> views_;  // One for each run. Fixed after construction.
  std::atomic<bool> prefetching_ = false;
};

}  // namespace drover::dashboard
