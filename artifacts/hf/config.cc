#include "artifacts/hf/config.h"

#include <array>

#include "artifacts/families/presets.h"
#include "artifacts/hf/head.h"
#include "artifacts/hf/tensor_names.h"
#include "common/job/job_values.h"
#include "common/json.h"

namespace drover {
namespace {

using google::protobuf::FieldDescriptor;

// A field of ModelConfig, then its key in the order of Family. Null where a family lacks it.
struct ConfigKey {
  const char* field;
  std::array<const char*, 3> keys;
};

constexpr ConfigKey Everywhere(const char* name) { return {name, {name, name, name}}; }
constexpr ConfigKey AlbertOnly(const char* name) { return {name, {name, nullptr, nullptr}}; }
constexpr ConfigKey InDistilbert(const char* name, const char* key) {
  return {name, {name, name, key}};
}

constexpr std::array kKeys = {
    Everywhere("vocab_size"),
    AlbertOnly("embedding_size"),
    InDistilbert("hidden_size", "dim"),
    InDistilbert("intermediate_size", "hidden_dim"),
    InDistilbert("num_hidden_layers", "n_layers"),
    InDistilbert("num_attention_heads", "n_heads"),
    AlbertOnly("num_hidden_groups"),
    AlbertOnly("inner_group_num"),
    Everywhere("max_position_embeddings"),
    InDistilbert("type_vocab_size", nullptr),
    InDistilbert("hidden_act", "activation"),
    InDistilbert("hidden_dropout_prob", "dropout"),
    InDistilbert("attention_probs_dropout_prob", "attention_dropout"),
    InDistilbert("layer_norm_eps", nullptr),
    Everywhere("initializer_range"),
};

// These have Transformers' defaults, in the order of Family.
constexpr std::array kPresetsOfAbsentKeys = {"albert-xxlarge", "bert-base", "distilbert"};

const FieldDescriptor& Field(const char* name) {
  return *ModelConfig::descriptor()->FindFieldByName(name);
}

Json ValueOf(const ModelConfig& model, const FieldDescriptor& field) {
  const google::protobuf::Reflection& reflection = *ModelConfig::GetReflection();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return reflection.GetDouble(model, &field);
    case FieldDescriptor::CPPTYPE_INT32:
      return reflection.GetInt32(model, &field);
    default:
      return FormatValue(model, field);
  }
}

absl::Status ReadKey(const Json& json, const char* key, const char* field, ModelConfig& model) {
  if (key == nullptr || !json.contains(key)) return absl::OkStatus();
  const Json& value = json[key];
  std::string text = value.is_string() ? value.get<std::string>() : Dump(value);
  if (text == "gelu_fast" || text == "gelu_pytorch_tanh") text = "gelu_new";  // The same function.
  const absl::Status set = SetValue(model, Field(field), text);
  return set.ok() ? set : BadInput("%s %s", key, set.message());
}

absl::StatusOr<ModelConfig> FromJson(const Json& json) {
  ModelConfig model;
  if (!json.contains("model_type")) {
    return BadInput("model_type is missing. It must be albert, bert or distilbert.");
  }
  RETURN_IF_ERROR(ReadKey(json, "model_type", "family", model));
  model = FindPreset(kPresetsOfAbsentKeys[model.family()]).value_or(model);
  model.clear_pair_head();
  for (const ConfigKey& key : kKeys) {
    RETURN_IF_ERROR(ReadKey(json, key.keys[model.family()], key.field, model));
  }
  if (model.family() != FAMILY_ALBERT) model.set_embedding_size(model.hidden_size());

  RETURN_IF_ERROR(ReadHfHead(json, model));

  const Json required = {{"position_embedding_type", "absolute"},
                         {"tie_word_embeddings", true},
                         {"is_decoder", false},
                         {"add_cross_attention", false},
                         {"quantization_config", nullptr}};
  for (const auto& [key, value] : required.items()) {
    if (json.value(key, value) != value) {
      return BadInput("%s is %s, but Drover supports only %s", key, Dump(json[key]), Dump(value));
    }
  }
  if (model.hidden_size() % model.num_attention_heads() != 0) {
    return BadInput("it has %d attention heads, which must divide the hidden size, %d",
                    model.num_attention_heads(), model.hidden_size());
  }
  if (model.num_hidden_layers() % model.num_hidden_groups() != 0) {
    return BadInput("it has %d groups, which must divide the number of layers, %d",
                    model.num_hidden_groups(), model.num_hidden_layers());
  }
  return model;
}

}  // namespace

absl::Status WriteHfConfig(const Path& path, const ModelConfig& model, int pad_token_id) {
  Json json = {{"architectures", {HfClass(model)}}, {"model_type", NameOf(model.family())}};
  ModelConfig stored = model;
  if (!HfKeepsSharing(model)) stored.set_num_hidden_groups(model.num_hidden_layers());
  for (const ConfigKey& key : kKeys) {
    if (const char* name = key.keys[model.family()]) json[name] = ValueOf(stored, Field(key.field));
  }
  WriteHfHead(model, json);
  json["pad_token_id"] = pad_token_id;
  json["tie_word_embeddings"] = true;
  return WriteFileAtomically(path, Dump(json, 2) + "\n");
}

absl::StatusOr<ModelConfig> ReadHfConfig(const Path& path) {
  ASSIGN_OR_RETURN(const Json json, ReadJsonObject(path));
  absl::StatusOr<ModelConfig> model = FromJson(json);
  if (!model.ok()) return Annotate(model.status(), path.string());
  return model;
}

}  // namespace drover
