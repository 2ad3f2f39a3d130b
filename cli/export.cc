#include "cli/export.h"

#include "artifacts/hub/hub.h"
#include "artifacts/stored_model.h"
#include "cli/commands.h"
#include "cli/model_card.h"
#include "common/console.h"
#include "common/json.h"
#include "common/staged_folder.h"
#include "dataloader/tokenizer/load.h"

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

  absl::Status Run() override { return ExportModel(run_, out_); }

  std::string run_;
  Path out_;
};

// Adds to the tokenizer's settings what follows from the model.
absl::Status FitTokenizerTo(const ModelConfig& model, const Path& folder) {
  ASSIGN_OR_RETURN(Json config, ReadJsonObject(folder / kTokenizerConfigFile));
  config["model_max_length"] = model.max_position_embeddings();
  if (model.type_vocab_size() == 0)
    config["model_input_names"] = Json::array({"input_ids", "attention_mask"});
  return WriteFileAtomically(folder / kTokenizerConfigFile, Dump(config, 2) + "\n");
}

}  // namespace

absl::Status ExportModel(const std::string& model, const Path& out) {
  ASSIGN_OR_RETURN(const Path path, FetchModel(model));
  ASSIGN_OR_RETURN(const StoredModel stored, StoredModel::Open(path));
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                       stored.training().tokenizer_fingerprint()));
  RETURN_IF_ERROR(CreateFolderAtomically(out, [&](const Path& folder) -> absl::Status {
    RETURN_IF_ERROR(stored.Export(folder, tokenizer->vocabulary().pad));
    RETURN_IF_ERROR(tokenizer->Save(folder));
    RETURN_IF_ERROR(FitTokenizerTo(stored.config(), folder));
    return WriteFileAtomically(folder / "README.md", ModelCard(stored, model));
  }));
  Say("export: wrote the weights of %s to %s",
      stored.run() ? absl::StrFormat("step %d", stored.training().step()) : model, out.string());
  return absl::OkStatus();
}

std::unique_ptr<Command> ExportCommand() { return std::make_unique<Export>(); }

}  // namespace drover
