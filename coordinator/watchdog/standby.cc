#include "coordinator/watchdog/standby.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cluster/launch/launcher.h"
#include "cluster/launch/signals.h"
#include "cluster/slurm/slurm.h"
#include "common/host.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr const char* kWatchdogNode = "DROVER_DEPUTY_OF";

}  // namespace

void Standby::Maintain() {
  if (alone_ || (step_ && !step_->Wait(0))) return;
  if (since_tried_ && since_tried_->seconds() < seconds_) return;
  since_tried_.emplace();
  const std::string own_node = Variable("SLURMD_NODENAME");
  alone_ = !slurm::OwnJob() || own_node.empty();
  if (alone_) return;

  absl::StatusOr<std::vector<std::string>> nodes = SlurmClient().OwnNodes();
  if (!nodes.ok()) return;
  std::erase(*nodes, own_node);
  alone_ = nodes->empty();
  if (alone_) return;
  // The last is the least likely to share a rack with this one.
  step_ = Process::Start(OnNode(nodes->back(), "drover-deputy", command_),
                         {.log = log_, .variables = {kWatchdogNode + ("=" + own_node)}})
              .value_or(nullptr);
}

bool IsStandby() { return !Variable(kWatchdogNode).empty(); }

bool WaitToTakeOver(const RunDir& run, double seconds) {
  const std::string watchdog_node = Variable(kWatchdogNode);
  ::unsetenv(kWatchdogNode);  // A job that this one chains must have a guard of its own.
  const auto is_lost = [&] {
    const absl::StatusOr<std::vector<std::string>> nodes = SlurmClient().OwnNodes();
    return nodes.ok() && !nodes->empty() && std::ranges::count(*nodes, watchdog_node) == 0;
  };
  for (Stopwatch waited;; SleepFor(0.2)) {
    if (StopSignals::requested()) return false;
    if (waited.seconds() < seconds) continue;
    if (is_lost()) break;
    waited.Lap();
  }

  // Our output went through an srun on the lost node.
  const Path log = run.slurm_log(Variable("SLURM_JOB_ID"));
  const int file = ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(file, stream);
  ::close(file);
  SayEvent(run, "node_lost", LastWrittenStatus(run).step(),
           absl::StrFormat("the coordinator's node %s is lost, so %s takes over", watchdog_node,
                           Variable("SLURMD_NODENAME")));
  return true;
}

}  // namespace drover
