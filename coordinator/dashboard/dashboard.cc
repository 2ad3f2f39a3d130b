#include "coordinator/dashboard/dashboard.h"

#include "absl/strings/match.h"
#include "common/host.h"
#include "coordinator/dashboard/access.h"
#include "coordinator/dashboard/routes.h"

namespace drover::dashboard {

absl::StatusOr<Dashboard> Dashboard::Start(const std::vector<RunDir>& runs, Priority priority,
                                           const std::string& address, std::optional<int> port) {
  Dashboard started;
  started.token_ = RandomToken();
  const auto routes = std::make_shared<Routes>(runs, started.token_);
  if (priority == Priority::kNormal) routes->StartPrefetching();
  auto server = HttpServer::Start(address, port.value_or(DefaultPort(runs[0])), priority, routes);
  if (!server.ok() && !port) server = HttpServer::Start(address, 0, priority, routes);
  ASSIGN_OR_RETURN(started.server_, std::move(server));
  ReplaceToken(runs[0]);

  const std::string host = address == "0.0.0.0" || address == "::" ? HostName()
                           : absl::StrContains(address, ':')       ? "[" + address + "]"
                                                                   : address;
  started.url_ = absl::StrFormat("http://%s:%d/", host, started.port());
  return started;
}

}  // namespace drover::dashboard
