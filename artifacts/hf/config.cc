#include "artifacts/hf/config.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "artifacts/families/family.h"
#include "artifacts/families/presets.h"
#include "artifacts/hf/head.h"
#include "artifacts/hf/tensor_names.h"
#include "common/job/job_values.h"
#include "common/json.h"

namespace drover {
namespace {

using google::protobuf::FieldDescriptor;

const FieldDescriptor& Field(std::string_view name) {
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

std::string TextOf(const Json& value) {
  return value.is_string() ? value.get<std::string>() : Dump(value);
}

// Sets one field of `model` from its key in `json`, if that key is present.
absl::Status ReadKey(const Json& json, const HfName& key, ModelConfig& model) {
  if (!json.contains(key.hf)) return absl::OkStatus();
  std::string text = TextOf(json[key.hf]);
  // Transformers has three names for the tanh approximation of GELU.
  if (text == "gelu_fast" || text == "gelu_pytorch_tanh") text = "gelu_new";
  const absl::Status set = SetValue(model, Field(key.drover), text);
  return set.ok() ? set : BadInput("%s %s", key.hf, set.message());
}

// Returns the family that the config's model_type names.
absl::StatusOr<const FamilySpec*> ReadFamily(const Json& json) {
  std::vector<std::string_view> known;
  const std::string model_type = TextOf(json.value("model_type", Json()));
  for (const FamilySpec& family : AllFamilies()) {
    if (absl::EqualsIgnoreCase(model_type, family.hf.model_type)) return &family;
    known.push_back(family.hf.model_type);
  }
  std::ranges::sort(known);
  if (json.contains("model_type")) {
    return BadInput("model_type is '%s', but must be one of: %s", model_type,
                    absl::StrJoin(known, ", "));
  }
  return BadInput("model_type is missing. It must be %s or %s.",
                  absl::StrJoin(known.begin(), known.end() - 1, ", "), known.back());
}

absl::StatusOr<ModelConfig> FromJson(const Json& json) {
  ASSIGN_OR_RETURN(const FamilySpec* family, ReadFamily(json));
  ModelConfig model = FindPreset(family->hf.default_preset).value();
  model.clear_pair_head();
  for (const HfName& key : family->hf.config_keys) RETURN_IF_ERROR(ReadKey(json, key, model));
  if (!family->factorized_embeddings) model.set_embedding_size(model.hidden_size());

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
  const HfFormat& format = FamilyOf(model).hf;
  Json json = {{"architectures", {HfClass(model)}}, {"model_type", format.model_type}};
  ModelConfig stored = model;
  if (!HfKeepsSharing(model)) stored.set_num_hidden_groups(model.num_hidden_layers());
  for (const HfName& key : format.config_keys) json[key.hf] = ValueOf(stored, Field(key.drover));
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
