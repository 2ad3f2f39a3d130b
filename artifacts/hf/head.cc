#include "artifacts/hf/head.h"

#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifacts/families/family.h"

namespace drover {
namespace {

constexpr int kMaxLabels = 1 << 20;

// Returns the first task head whose class the config names, or null if there is none.
const HeadSpec* TaskHeadOfClass(const Json& config) {
  const Json classes = config.value("architectures", Json());
  if (!classes.is_array() || classes.empty() || !classes[0].is_string()) return nullptr;
  if (config.value("problem_type", Json()) == "multi_label_classification") return nullptr;
  const auto name = classes[0].get<std::string>();
  for (const HeadSpec& head : AllHeads()) {
    if (IsTaskHead(head.head) && name.ends_with(head.hf_class_suffix)) return &head;
  }
  return nullptr;
}

// Reads the labels of a head that has an output for each label. If another head of the same
// Transformers class has exactly that many outputs, as regression has one, `model` gets that head.
absl::Status ReadLabels(const Json& config, ModelConfig& model) {
  const Json names = config.value("id2label", Json());
  ASSIGN_OR_RETURN(int64_t count, ValueOr<int64_t>(config, "num_labels", 2));
  if (names.is_object()) count = std::ssize(names);
  if (count < 1 || count > kMaxLabels) return BadInput("it cannot have %d labels", count);
  for (const HeadSpec& head : AllHeads()) {
    if (head.hf_class_suffix == SpecOf(model.head()).hf_class_suffix && head.outputs == count) {
      model.set_head(head.head);
      return absl::OkStatus();
    }
  }
  // A Json object looks a key up by linear search, which is too slow for many labels.
  std::map<std::string, const Json*> by_id;
  if (names.is_object()) {
    for (const auto& entry : names.items()) by_id[entry.key()] = &entry.value();
  }
  for (int i = 0; i < count; ++i) {
    const std::string id = std::to_string(i);
    if (!names.is_object()) {
      model.add_labels("LABEL_" + id);
      continue;
    }
    const Json* name = by_id[id];
    if (name == nullptr || name->is_null()) return BadInput("id2label has no name for %d", i);
    model.add_labels(name->is_string() ? name->get<std::string>() : Dump(*name));
  }
  return absl::OkStatus();
}

}  // namespace

std::string HfClass(const ModelConfig& model) {
  return absl::StrCat(FamilyOf(model).hf.class_prefix,
                      model.pair_head() ? "ForPreTraining" : SpecOf(model.head()).hf_class_suffix);
}

void WriteHfHead(const ModelConfig& model, Json& config) {
  if (!HasTaskHead(model)) return;
  if (const std::string_view key = ClassifierOf(model).hf_dropout_key; !key.empty()) {
    config[key] = model.classifier_dropout_prob();
  }
  const HeadSpec& head = SpecOf(model.head());
  if (head.hf_problem_type.empty()) return;
  Json::object_t names;
  std::map<std::string, int> ids;
  const auto name = [&](int id, const std::string& label) {
    names.emplace_back(std::to_string(id), label);  // operator[] would search all earlier keys.
    ids[label] = id;
  };
  for (int id = 0; id < model.labels_size(); ++id) name(id, model.labels(id));
  if (head.outputs == 1) name(0, "score");
  config["id2label"] = std::move(names);
  config["label2id"] = ids;
  config["problem_type"] = head.hf_problem_type;
}

absl::Status ReadHfHead(const Json& config, ModelConfig& model) {
  const HeadSpec* head = TaskHeadOfClass(config);
  if (head == nullptr) return absl::OkStatus();
  model.set_head(head->head);
  double dropout = DefaultClassifierDropout(model);
  if (const std::string key(ClassifierOf(model).hf_dropout_key); !key.empty()) {
    ASSIGN_OR_RETURN(dropout, ValueOr(config, key, dropout));
    if (dropout < 0 || dropout >= 1) return BadInput("%s cannot be %g", key, dropout);
  }
  model.set_classifier_dropout_prob(dropout);
  return head->outputs == kOutputPerLabel ? ReadLabels(config, model) : absl::OkStatus();
}

}  // namespace drover
