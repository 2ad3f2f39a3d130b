#include "cli/commands.h"
#include "cli/run_job.h"
#include "common/console.h"

namespace drover {
namespace {

class Train final : public Command {
  Help help() const override {
    return {"train", "Train on this machine. Ctrl-C saves and stops; run it again to resume",
            "  drover train configs/albert-base.yaml --run-dir runs/base data.path=data/wiki\n"
            "  drover train job.yaml --run-dir runs/try --workers 2 phases.0.steps=100"};
  }

  void Declare(Flags& flags) override {
    flags.Required("JOB", job_, "A YAML job file; see docs/configuration.md");
    flags.Optional("OVERRIDES", overrides_, "KEY=VALUE, with dots between the parts of a key");
    flags.Required("--run-dir", run_dir_, "Where metrics, logs and checkpoints go");
    flags.Number<int64_t>("--workers", workers_, 1, 4096,
                          "MPI ranks. By default one for each GPU, or one using every core");
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(JobFile file, LoadJob(job_, overrides_));
    RETURN_IF_ERROR(RunJob(std::move(file), run_dir_, static_cast<int>(workers_)));
    Say("done. Next: drover export %s --out DIR", run_dir_.string());
    return absl::OkStatus();
  }

  Path job_;
  std::vector<std::string> overrides_;
  Path run_dir_;
  int64_t workers_ = 0;
};

}  // namespace

std::unique_ptr<Command> TrainCommand() { return std::make_unique<Train>(); }

}  // namespace drover
