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

// Answers the requests of docs/dashboard.md for those who have `token`, or the first run's. It must
// be owned by a shared_ptr, as its threads may outlive the server. Thread-safe.
class Routes final : public HttpHandler, public std::enable_shared_from_this<Routes> {
 public:
  Routes(const std::vector<RunDir>& runs, std::string token);

  bool IsAuthorised(const HttpRequest& request) const override;
  HttpResponse Serve(const HttpRequest& request) override;

  // Reads the runs' metrics in the background, while the browser is still loading the charts'
  // library. Only the first call does anything.
  void StartReadingAhead();

 private:
  HttpResponse ServeRun(std::string_view path, const HttpRequest& request) const;
  HttpResponse ListRuns() const;
  HttpResponse ServeMetrics() const;

  const std::string token_;
  std::vector<std::unique_ptr<RunView>> views_;  // The list never changes.
  std::atomic<bool> reading_ahead_ = false;
};

}  // namespace drover::dashboard
