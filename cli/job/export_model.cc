#include "cli/job/export_model.h"

#include "absl/strings/str_join.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/head.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/loading/stored_model.h"
#include "artifacts/loading/trained_length.h"
#include "cli/report/model_card.h"
#include "common/console.h"
#include "common/json.h"
#include "common/staged_folder.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

// Adds to tokenizer_config.json in `folder` the settings that depend on the model: its maximum
// length, and its inputs if it takes no token types.
absl::Status FitTokenizerTo(const ModelConfig& model, int trained_length, const Path& folder) {
  ASSIGN_OR_RETURN(Json config, ReadJsonObject(folder / kTokenizerConfigFile));
  config["model_max_length"] = trained_length;
  if (model.type_vocab_size() < 2)
    config["model_input_names"] = Json::array({"input_ids", "attention_mask"});
  return WriteFileAtomically(folder / kTokenizerConfigFile, Dump(config, 2) + "\n");
}

}  // namespace

absl::StatusOr<std::string> ExportModel(const std::string& model, const Path& out, int average) {
  ASSIGN_OR_RETURN(const Path path, hub::FetchModel(model));
  ASSIGN_OR_RETURN(StoredModel stored, StoredModel::Open(path));
  RETURN_IF_ERROR(stored.AverageCheckpoints(average));
  if (const std::vector<std::string>& head = stored.hf_weights().other_head; !head.empty()) {
    return BadInput(
        "%s has a head that Drover cannot write, so the export would lose it: %s. In %s, %s. "
        "Convert the model with Transformers instead.",
        model, ShortList(head), kHfConfigFile, DescribeHfHead(stored.hf_config()));
  }
  // A model that has a masked-LM head as well is exported with that.
  if (stored.IsEmbeddingModel() && !stored.CheckHasHead(HEAD_MASKED_LM).ok()) {
    RETURN_IF_ERROR(stored.UseForEmbeddings());
  } else if (stored.IsEmbeddingModel()) {
    Say("%s is exported with its masked-LM head, and without its sentence-transformers modules",
        model);
  }
  if (stored.IsOfDivergedRun())
    SayLine("warning: this checkpoint's run has diverged, as its card will say");
  ASSIGN_OR_RETURN(const int trained_length, TrainedLength(stored));
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                       stored.training().tokenizer_fingerprint()));
  // A conversion keeps padded embeddings, but every token must have a row.
  if (const int pieces = tokenizer->vocabulary().size(); pieces > stored.config().vocab_size()) {
    RETURN_IF_ERROR(stored.FitToVocabulary(pieces));
  }
  const auto fill = [&](const Path& folder) -> absl::Status {
    const Vocabulary& vocabulary = tokenizer->vocabulary();
    RETURN_IF_ERROR(
        stored.Export(folder, {.pad = vocabulary.pad, .cls = vocabulary.cls, .sep = vocabulary.sep},
                      trained_length));
    RETURN_IF_ERROR(tokenizer->Save(folder));
    RETURN_IF_ERROR(FitTokenizerTo(stored.config(), trained_length, folder));
    return WriteFileAtomically(folder / "README.md", ModelCard(stored, model));
  };
  RETURN_IF_ERROR(CreateFolderAtomically(out, fill, kHfConfigFile));
  if (average > 1) return "steps " + absl::StrJoin(stored.AveragedSteps(), ", ") + ", averaged,";
  return stored.run() ? absl::StrFormat("step %d", stored.training().step()) : model;
}

}  // namespace drover
