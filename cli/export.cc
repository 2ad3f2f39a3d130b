#include "cli/export.h"

#include "artifacts/stored_model.h"
#include "cli/commands.h"
#include "common/console.h"
#include "common/staged_folder.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

class Export final : public Command {
  Help help() const override {
    return {"export", "Write a run's newest checkpoint as a Hugging Face folder",
            "  drover export runs/base --out models/base"};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_,
                   "A run directory, finished or not, or one of its checkpoints/step-N");
    flags.Required("--out", out_, "A new folder");
  }

  absl::Status Run() override { return ExportModel(run_, out_); }

  Path run_;
  Path out_;
};

}  // namespace

absl::Status ExportModel(const Path& model, const Path& out) {
  ASSIGN_OR_RETURN(const StoredModel stored, StoredModel::Open(model));
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                       stored.training().tokenizer_fingerprint()));
  RETURN_IF_ERROR(CreateFolderAtomically(out, [&](const Path& folder) -> absl::Status {
    RETURN_IF_ERROR(stored.Export(folder, tokenizer->vocabulary().pad));
    return tokenizer->Save(folder);
  }));
  Say("export: wrote the weights of step %d to %s", stored.training().step(), out.string());
  return absl::OkStatus();
}

std::unique_ptr<Command> ExportCommand() { return std::make_unique<Export>(); }

}  // namespace drover
