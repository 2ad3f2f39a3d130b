// `drover export`: writes a checkpoint or another model as a Hugging Face folder.
#include "artifacts/hf/hub/hub.h"
#include "artifacts/loading/stored_model.h"
#include "cli/commands.h"
#include "cli/job/export_model.h"
#include "common/console.h"
#include "common/privacy.h"

namespace drover {
namespace {

class Export final : public Command {
  Help help() const override {
    return {"export", "Write a run's newest checkpoint as a Hugging Face folder",
            "  drover export runs/base --out models/base\n"
            "  drover export runs/base --average 3 --out models/averaged\n"
            "  drover export old-folder-with-pytorch_model.bin/ --out models/converted"};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", model_, kModelHelp);
    flags.Required("--out", out_, "The output folder, which must be new or empty");
    flags.Number("--average", average_, int64_t{1}, int64_t{1000},
                 "Write the mean of this many of the run's newest checkpoints");
  }

  absl::Status Prefetch() const override { return hub::FetchModel(model_).status(); }

  absl::Status Run() override {
    if (!hub::IsHubName(model_)) RestrictOutputToReadersOf(WeightFilesOf(model_), out_);
    ASSIGN_OR_RETURN(const std::string source,
                     ExportModel(model_, out_, static_cast<int>(average_)));
    Say("export: wrote the weights of %s to %s", source, out_.string());
    return absl::OkStatus();
  }

  std::string model_;
  Path out_;
  int64_t average_ = 1;
};

}  // namespace

std::unique_ptr<Command> ExportCommand() { return std::make_unique<Export>(); }

}  // namespace drover
