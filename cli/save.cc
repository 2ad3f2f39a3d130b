#include "cli/commands.h"
#include "cli/job/follow.h"
#include "common/console.h"
#include "coordinator/orders.h"

namespace drover {
namespace {

class Save final : public Command {
  Help help() const override {
    return {"save", "Have a live run write a checkpoint now, and go on", "  drover save runs/base"};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_dir_, kRunHelp);
    flags.Switch("--no-wait", no_wait_, "Give the order, and return at once");
  }

  absl::Status Run() override {
    const RunDir run(run_dir_);
    ASSIGN_OR_RETURN(const RunStatus before, ReadStatus(run));
    if (!IsLive(before) || before.state() == state::kQueued) {
      Say("the run is %s, so there is nothing new to save. Its newest checkpoint is of step %d.",
          before.state(), before.saved_step());
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(OrderSave(run));
    if (no_wait_) return absl::OkStatus();

    Desertion desertion;
    const auto is_saved = [&](const RunStatus& status) {
      ShowProgress(absl::StrFormat("waiting for the save; the run is %s", status.state()));
      const bool rolled_back = status.rollbacks() != before.rollbacks();
      return status.saved_step() != before.saved_step() &&
             (rolled_back || status.saved_step() >= before.step());
    };
    ASSIGN_OR_RETURN(const RunStatus after, FollowRun(run, [&](const RunStatus& status) {
                       return is_saved(status) || status.state() == state::kQueued ||
                              desertion.IsShownBy(status);
                     }));
    if (!is_saved(after)) {
      return Failure("the run is %s, and did not save. Its newest checkpoint is of step %d.",
                     after.state(), after.saved_step());
    }
    absl::PrintF("%s\n", run.checkpoint(after.saved_step()).string());
    return absl::OkStatus();
  }

  Path run_dir_;
  bool no_wait_ = false;
};

}  // namespace

std::unique_ptr<Command> SaveCommand() { return std::make_unique<Save>(); }

}  // namespace drover
