#include <algorithm>
#include <ranges>

#include "artifacts/checkpoint/checkpoint.h"
#include "cli/commands.h"
#include "cli/job/follow.h"
#include "common/console.h"
#include "coordinator/checkpoint/retention.h"
#include "coordinator/run/control_requests.h"

namespace drover {
namespace {

// `drover save`: writes a save request, waits for the checkpoint, and prints its path.
class Save final : public Command {
  Help help() const override {
    return {"save", "Have a run write a checkpoint now that is never pruned, and go on",
            "  drover save runs/base"};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_dir_, kRunHelp);
    flags.Switch("--no-wait", no_wait_, "Send the request, and return at once");
  }

  absl::Status Run() override {
    const RunDir run(run_dir_);
    ASSIGN_OR_RETURN(const RunStatus before, ReadStatus(run));
    if (!IsLive(before) || before.state() == state::kQueued) {
      Say("the run is %s, so there is nothing new to save. Its newest checkpoint is of step %d.",
          before.state(), before.saved_step());
      return KeepLatest(run);
    }
    RETURN_IF_ERROR(RequestSave(run));
    if (no_wait_) return absl::OkStatus();

    StaleRunDetector stale_run;
    ASSIGN_OR_RETURN(
        const RunStatus after, FollowRun(run, [&](const RunStatus& status) {
          ShowProgress(absl::StrFormat("waiting for the save; the run is %s", status.state()));
          return !IsSaveRequestOpen(run) || status.state() == state::kQueued ||
                 stale_run.IsStale(status);
        }));
    if (!IsSaveRequestOpen(run)) return PrintNewestMarked(run);
    if (IsLive(after) || after.saved_step() < std::max<int64_t>(1, before.step())) {
      return Failure("the run is %s, and did not save. Its newest checkpoint is of step %d.",
                     after.state(), after.saved_step());
    }
    // The run ended, with a save of its own, before it saw the request.
    TakeSaveRequest(run);
    CloseSaveRequest(run);
    return KeepLatest(run);
  }

  // Protects the run's newest checkpoint, if it has one, from pruning, and prints its path.
  static absl::Status KeepLatest(const RunDir& run) {
    ASSIGN_OR_RETURN(const std::optional<Checkpoint> latest, Checkpoint::OpenLatest(run));
    if (!latest) return absl::OkStatus();
    RETURN_IF_ERROR(MarkAsKept(run, latest->manifest().step()));
    absl::PrintF("%s\n", run.checkpoint(latest->manifest().step()).string());
    return absl::OkStatus();
  }

  // Prints the path of the newest checkpoint that is marked as never to be pruned.
  static absl::Status PrintNewestMarked(const RunDir& run) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> steps, CheckpointSteps(run));
    for (const int64_t step : std::views::reverse(steps)) {
      if (!HasKeepMark(run, step)) continue;
      absl::PrintF("%s\n", run.checkpoint(step).string());
      return absl::OkStatus();
    }
    return Failure("the run saved, but was then rolled back. See %s.", run.events().string());
  }

  Path run_dir_;
  bool no_wait_ = false;
};

}  // namespace

std::unique_ptr<Command> SaveCommand() { return std::make_unique<Save>(); }

}  // namespace drover
