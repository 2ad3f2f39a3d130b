#include "artifacts/hub/hub.h"
#include "cli/commands.h"
#include "cli/export_model.h"
#include "common/console.h"

namespace drover {
namespace {

class Export final : public Command {
  Help help() const override {
    return {"export", "Write a run's newest checkpoint as a Hugging Face folder",
            "  drover export runs/base --out models/base\n"
            "  drover export old-folder-with-pytorch_model.bin/ --out models/converted"};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_,
                   "A run directory, finished or not, one of its checkpoints/step-N, a Hugging "
                   "Face folder or a hub name");
    flags.Required("--out", out_, "A new folder");
  }

  absl::Status Prefetch() const override { return FetchModel(run_).status(); }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::string source, ExportModel(run_, out_));
    Say("export: wrote the weights of %s to %s", source, out_.string());
    return absl::OkStatus();
  }

  std::string run_;
  Path out_;
};

}  // namespace

std::unique_ptr<Command> ExportCommand() { return std::make_unique<Export>(); }

}  // namespace drover
