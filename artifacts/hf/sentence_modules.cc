#include "artifacts/hf/sentence_modules.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/weight_files.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "common/json.h"

namespace drover {
namespace {

constexpr const char* kEncoderSettings = "sentence_bert_config.json";
constexpr const char* kModelSettings = "config_sentence_transformers.json";
constexpr size_t kMaxModules = 16;

// A pooling's name in `pooling_mode`, and the older key that turns it on.
struct PoolingName {
  EmbeddingPooling pooling;
  const char* mode;
  const char* key;
};
constexpr auto kPoolings = std::to_array<PoolingName>({
    {EMBEDDING_POOLING_CLS, "cls", "pooling_mode_cls_token"},
    {EMBEDDING_POOLING_MEAN, "mean", "pooling_mode_mean_tokens"},
    {EMBEDDING_POOLING_MAX, "max", "pooling_mode_max_tokens"},
});

// One entry of modules.json.
struct Module {
  std::string type;  // For one of the library's own classes, its name without the packages.
  std::string subfolder;
};

std::string ClassName(const std::string& type) { return type.substr(type.rfind('.') + 1); }

absl::StatusOr<std::vector<Module>> ReadModules(const Path& folder) {
  const Path file = folder / kSentenceModulesFile;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  ASSIGN_OR_RETURN(const Json entries, ParseJson(text, file.string()));
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  std::vector<Module> modules;
  for (const Json& entry : entries) {
    const std::string type = ValueOr<std::string>(entry, "type", "").value_or("");
    const std::string subfolder = ValueOr<std::string>(entry, "path", "").value_or("/");
    if (type.empty() || !std::ranges::all_of(subfolder, is_plain) || entries.size() > kMaxModules) {
      return Damaged("%s must list up to %d modules, each with a type and the name of a subfolder",
                     file.string(), kMaxModules);
    }
    modules.push_back(
        {type.starts_with("sentence_transformers.") ? ClassName(type) : type, subfolder});
  }
  return modules;
}

absl::StatusOr<Json> ReadOptionalObject(const Path& file) {
  return Exists(file) ? ReadJsonObject(file) : Json::object();
}

absl::StatusOr<EmbeddingPooling> ReadPooling(const Path& file) {
  ASSIGN_OR_RETURN(const Json config, ReadJsonObject(file));
  if (config.value("include_prompt", Json()) == false) {
    return BadInput(
        "%s: include_prompt is false, but Drover pools a prompt too. Make it true, which changes "
        "nothing for texts without a prompt.",
        file.string());
  }
  const Json named = config.value("pooling_mode", Json());
  std::vector<std::string> modes;
  for (const Json& mode : named) modes.push_back(mode.is_string() ? mode.get<std::string>() : "");
  for (const auto& [key, value] : config.items()) {
    if (named.is_null() && key.starts_with("pooling_mode_") && value == true) modes.push_back(key);
  }
  if (modes.empty()) return EMBEDDING_POOLING_MEAN;
  for (const auto& [pooling, mode, key] : kPoolings) {
    if (modes.size() == 1 && (modes[0] == mode || modes[0] == key)) return pooling;
  }
  return BadInput("%s: the pooling is %s, but Drover supports only one of cls, mean and max",
                  file.string(), absl::StrJoin(modes, " with "));
}

absl::Status ReadProjectionSettings(const Path& file, EmbeddingConfig& embedding) {
  ASSIGN_OR_RETURN(const Json config, ReadJsonObject(file));
  const std::string activation =
      ClassName(ValueOr<std::string>(config, "activation_function", "Tanh").value_or(""));
  if ((activation != "Tanh" && activation != "Identity") ||
      config.value("use_residual", Json()) == true) {
    return BadInput("%s: Drover supports only a linear layer alone, or with Tanh", file.string());
  }
  const int64_t size = ValueOr<int64_t>(config, "out_features", 0).value_or(0);
  if (size < 1 || size > 65536)
    return Damaged("%s: out_features must be 1 to 65536", file.string());
  embedding.set_projection_size(static_cast<int>(size));
  embedding.set_projection_tanh(activation == "Tanh");
  return absl::OkStatus();
}

// Reads what happens to a text before it is tokenized.
absl::Status ReadTextSettings(const Path& folder, EmbeddingConfig& embedding) {
  ASSIGN_OR_RETURN(const Json encoder, ReadOptionalObject(folder / kEncoderSettings));
  embedding.set_lowercase(encoder.value("do_lower_case", Json()) == true);
  ASSIGN_OR_RETURN(const Json model, ReadOptionalObject(folder / kModelSettings));
  const std::string name = ValueOr<std::string>(model, "default_prompt_name", "").value_or("");
  const std::string prompt =
      ValueOr<std::string>(model.value("prompts", Json()), name, "").value_or("");
  if (!prompt.empty()) embedding.set_prompt(prompt);
  if (model.value("truncate_dim", Json()).is_null()) return absl::OkStatus();
  return BadInput("%s has truncate_dim, which Drover does not support. Remove it.",
                  (folder / kModelSettings).string());
}

absl::Status WriteJson(const Path& file, const Json& json) {
  RETURN_IF_ERROR(MakeFolders(file.parent_path()));
  return WriteFileAtomically(file, Dump(json, 2) + "\n");
}

absl::StatusOr<Json> ModelSettings(const EmbeddingConfig& embedding, const Path& original) {
  if (!original.empty() && Exists(original / kModelSettings)) {
    return ReadJsonObject(original / kModelSettings);
  }
  Json settings = {{"similarity_fn_name", "cosine"}};
  if (!embedding.prompt().empty()) {
    settings["prompts"]["default"] = embedding.prompt();
    settings["default_prompt_name"] = "default";
  }
  return settings;
}

}  // namespace

std::vector<std::string> SentenceModuleFiles(const Path& folder) {
  std::vector<std::string> files = {kEncoderSettings, kModelSettings};
  // A list that cannot be read is reported when the model is used for embeddings.
  for (const auto& [type, subfolder] : ReadModules(folder).value_or(std::vector<Module>())) {
    if (subfolder.empty() || (type != "Pooling" && type != "Dense")) continue;
    files.push_back(absl::StrCat(subfolder, "/", kHfConfigFile));
    if (type != "Dense") continue;
    for (const char* name : {"/model.safetensors", "/pytorch_model.bin"}) {
      files.push_back(subfolder + name);
    }
  }
  return files;
}

absl::StatusOr<EmbeddingConfig> ReadEmbeddingConfig(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<Module> modules, ReadModules(folder));
  const std::string listed = absl::StrJoin(
      modules, ", ", [](std::string* text, const Module& module) { *text += module.type; });
  std::string_view rest = listed;
  const bool starts_well = absl::ConsumePrefix(&rest, "Transformer, Pooling");
  const bool projects = absl::ConsumePrefix(&rest, ", Dense");
  const bool normalizes = absl::ConsumePrefix(&rest, ", Normalize");
  if (!starts_well || !rest.empty() || modules.size() < (projects ? 3U : 2U) ||
      !modules[0].subfolder.empty()) {
    return BadInput(
        "%s lists %s. Drover supports a Transformer in the folder itself and a Pooling, which one "
        "Dense and a Normalize may follow.",
        (folder / kSentenceModulesFile).string(), listed);
  }
  EmbeddingConfig embedding;
  embedding.set_normalize(normalizes);
  RETURN_IF_ERROR(ReadTextSettings(folder, embedding));
  ASSIGN_OR_RETURN(const EmbeddingPooling pooling,
                   ReadPooling(folder / modules[1].subfolder / kHfConfigFile));
  embedding.set_pooling(pooling);
  if (projects) {
    RETURN_IF_ERROR(
        ReadProjectionSettings(folder / modules[2].subfolder / kHfConfigFile, embedding));
  }
  return embedding;
}

absl::StatusOr<StoredTensors> ReadProjection(const Path& folder, int hidden_size) {
  ASSIGN_OR_RETURN(const EmbeddingConfig embedding, ReadEmbeddingConfig(folder));
  const int64_t size = embedding.projection_size();
  if (size == 0) return StoredTensors();
  ASSIGN_OR_RETURN(const std::vector<Module> modules, ReadModules(folder));
  ASSIGN_OR_RETURN(const Path file, FindHfWeightFile(folder / modules[2].subfolder));
  ASSIGN_OR_RETURN(HfWeightFile contents, ReadHfWeightFile(file));
  const auto zeros = std::make_shared<std::vector<float>>(size);
  contents.tensors.emplace("linear.bias", StoredTensor{"F32", {size}, AsBytes(*zeros), zeros});
  const StoredTensor& weight = contents.tensors["linear.weight"];
  const StoredTensor& bias = contents.tensors["linear.bias"];
  if (!weight.is_float() || weight.shape != std::vector<int64_t>{size, hidden_size} ||
      !bias.is_float() || bias.shape != std::vector{size}) {
    return Damaged("%s lacks the weights of a linear layer from %d to %d dimensions", file.string(),
                   hidden_size, size);
  }
  return StoredTensors{{"task.output.weight", weight}, {"task.output.bias", bias}};
}

int ReadSentenceLength(const Path& folder) {
  const Json settings = ReadOptionalObject(folder / kEncoderSettings).value_or(Json());
  return static_cast<int>(
      std::clamp<int64_t>(ValueOr<int64_t>(settings, "max_seq_length", 0).value_or(0), 0, 1 << 30));
}

void SayNamedPrompts(const Path& folder) {
  const Json settings = ReadOptionalObject(folder / kModelSettings).value_or(Json::object());
  const Json prompts = settings.value("prompts", Json());
  std::vector<std::string> named;
  for (const auto& [name, prompt] : prompts.items()) {
    if (prompt != Json("") && settings.value("default_prompt_name", Json()) != name) {
      named.push_back(absl::StrCat(Dump(name), ": ", Dump(prompt)));
    }
  }
  if (named.empty()) return;
  Say("the model has prompts that apply only on request, as with `predict --prompt`: %s",
      ShortList(named));
}

absl::Status WriteSentenceModules(const Path& folder, const ModelConfig& model, int length,
                                  const Path& original) {
  const EmbeddingConfig& embedding = model.sentence_embedding();
  Json modules = Json::array();
  // Lists a module, and returns its subfolder. Every version of the library knows these names.
  const auto add = [&](const std::string& type) {
    const size_t index = modules.size();
    const std::string subfolder = index == 0 ? "" : absl::StrCat(index, "_", type);
    modules.push_back({{"idx", index},
                       {"name", std::to_string(index)},
                       {"path", subfolder},
                       {"type", "sentence_transformers.models." + type}});
    return folder / subfolder;
  };
  RETURN_IF_ERROR(
      WriteJson(add("Transformer") / kEncoderSettings,
                {{"max_seq_length", length}, {"do_lower_case", embedding.lowercase()}}));
  Json pooling = {{"word_embedding_dimension", model.hidden_size()}};
  for (const PoolingName& name : kPoolings) pooling[name.key] = name.pooling == embedding.pooling();
  RETURN_IF_ERROR(WriteJson(add("Pooling") / kHfConfigFile, pooling));
  if (embedding.projection_size() > 0) {
    RETURN_IF_ERROR(WriteJson(add("Dense") / kHfConfigFile,
                              {{"in_features", model.hidden_size()},
                               {"out_features", embedding.projection_size()},
                               {"bias", true},
                               {"activation_function", embedding.projection_tanh()
                                                           ? "torch.nn.modules.activation.Tanh"
                                                           : "torch.nn.modules.linear.Identity"}}));
  }
  if (embedding.normalize()) add("Normalize");
  ASSIGN_OR_RETURN(const Json settings, ModelSettings(embedding, original));
  RETURN_IF_ERROR(WriteJson(folder / kModelSettings, settings));
  return WriteJson(folder / kSentenceModulesFile, modules);
}

std::vector<HfTensor> ProjectionTensors(const ModelConfig& model) {
  std::vector<HfTensor> tensors;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    if (std::string_view name = tensor.name; absl::ConsumePrefix(&name, "task.output")) {
      tensors.push_back({absl::StrCat("linear", name), {tensor}});
    }
  }
  return tensors;
}

}  // namespace drover
