#include "coordinator/watchdog/standby.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cluster/launch/signals.h"
#include "common/host.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

// This environment variable is set only for a standby, and names the active watchdog's node.
constexpr const char* kWatchdogNode = "DROVER_STANDBY_FOR";

}  // namespace

void Standby::Maintain() {
  if (has_no_other_node_ || (step_ && !step_->Wait(0))) return;
  if (since_tried_ && since_tried_->seconds() < retry_seconds_) return;
  // In a new run, the coordinator has yet to create the folder for the log.
  if (!IsFolder(log_.parent_path())) return;
  since_tried_.emplace(clock_);
  const std::string own_node = GetEnv("SLURMD_NODENAME");
  has_no_other_node_ = !slurm::OwnJob() || own_node.empty();
  if (has_no_other_node_) return;

  absl::StatusOr<std::vector<std::string>> nodes = slurm_.OwnNodes();
  if (!nodes.ok()) return;
  std::erase(*nodes, own_node);
  has_no_other_node_ = nodes->empty();
  if (has_no_other_node_) return;
  // The job's last node is the least likely to share a rack with this node.
  std::vector<std::string> variables = slurm::StepVariables();
  variables.push_back(kWatchdogNode + ("=" + own_node));
  step_ = start_(slurm::SrunOnNode(nodes->back(), "drover-standby", command_),
                 {.log = log_, .variables = std::move(variables)})
              .value_or(nullptr);
}

bool IsStandby() { return !GetEnv(kWatchdogNode).empty(); }

bool WaitToTakeOver(const RunDir& run, double poll_seconds, const SlurmClient& slurm,
                    MonotonicClock& clock) {
  const std::string watchdog_node = GetEnv(kWatchdogNode);
  // A successor job that this process submits inherits its environment, and the watchdog of that
  // job must not take itself for a standby.
  ::unsetenv(kWatchdogNode);
  const auto is_lost = [&] {
    const absl::StatusOr<std::vector<std::string>> nodes = slurm.OwnNodes();
    return nodes.ok() && !nodes->empty() && std::ranges::count(*nodes, watchdog_node) == 0;
  };
  for (Stopwatch waited(clock);; clock.Sleep(0.2)) {
    if (StopSignals::requested()) return false;
    if (waited.seconds() < poll_seconds) continue;
    if (is_lost()) break;
    waited.Lap();
  }

  // This process's output went to an srun on the lost node, so it needs a new destination.
  const Path log = run.slurm_log(GetEnv("SLURM_JOB_ID"));
  const int file = ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(file, stream);
  ::close(file);
  SayEvent(run, "node_lost", LastWrittenStatus(run).step(),
           absl::StrFormat("the coordinator's node %s is lost, so %s takes over", watchdog_node,
                           GetEnv("SLURMD_NODENAME")));
  return true;
}

}  // namespace drover
