#include "cli/commands.h"
#include "cli/job/follow.h"
#include "common/console.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/submissions.h"

namespace drover {
namespace {

// Leaves a stop request for the run's job, whose state is unknown because Slurm failed with
// `error`.
absl::Status StopWithoutSlurm(const RunDir& run, const absl::Status& error) {
  ASSIGN_OR_RETURN(const std::optional<Submission> newest, NewestSubmission(run));
  if (!newest) return error;
  RETURN_IF_ERROR(RequestStop(run, newest->series()));
  return Failure("%s\nThe stop request is in force: if job %s starts, it ends without training.",
                 error.message(), newest->slurm_job());
}

// `drover stop`: writes a stop request, and waits for the run to end.
class Stop final : public Command {
  Help help() const override {
    return {"stop", "Have a run save and end, without being requeued. A queued job is cancelled",
            "  drover stop runs/base"};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_dir_, kRunHelp);
    flags.Switch("--no-wait", no_wait_, "Send the request, and return at once");
  }

  absl::Status Run() override {
    const RunDir run(run_dir_);
    const absl::StatusOr<RunStatus> read = ReadStatus(run);
    if (IsFailure(read.status())) return StopWithoutSlurm(run, read.status());
    ASSIGN_OR_RETURN(const RunStatus before, read);
    // A run that seems lost may be between two coordinators.
    if (IsLive(before) || before.state() == state::kLost) {
      RETURN_IF_ERROR(RequestStop(run, before.series()));
    }
    WithdrawSuccessor(run, SlurmOf(run));
    absl::Status cancelled;
    StaleRunDetector stale_run;
    bool is_stale = false;
    // A job that is queued, or whose coordinator is silent, would not see the request, so it is
    // cancelled through Slurm.
    const auto cancel_if_needed = [&](const RunStatus& status) {
      is_stale = stale_run.IsStale(status);
      if ((status.state() == state::kQueued || is_stale) && cancelled_job_ != status.slurm_job()) {
        cancelled_job_ = status.slurm_job();
        cancelled = SlurmOf(run).Cancel(cancelled_job_);
      }
      ShowProgress(absl::StrFormat("waiting for the run to stop; it is %s", status.state()));
      return no_wait_ || is_stale || !cancelled.ok();
    };
    ASSIGN_OR_RETURN(const RunStatus after, FollowRun(run, cancel_if_needed));
    RETURN_IF_ERROR(cancelled);
    if (is_stale && cancelled_job_.empty()) {
      return Failure("process %d on %s does not answer. The stop request remains in force.",
                     after.pid(), after.host());
    }
    if (!cancelled_job_.empty())
      Say("cancelled the %s job %s", is_stale ? "silent" : "queued", cancelled_job_);
    if (IsLive(after)) return absl::OkStatus();
    Say("the run is %s%s, with step %d of %d saved", IsLive(before) ? "" : "already ",
        after.state(), after.saved_step(), after.total_steps());
    return absl::OkStatus();
  }

  Path run_dir_;
  bool no_wait_ = false;
  std::string cancelled_job_;
};

}  // namespace

std::unique_ptr<Command> StopCommand() { return std::make_unique<Stop>(); }

}  // namespace drover
