#include "artifacts/hf/head.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifacts/families/family.h"

namespace drover {
namespace {

constexpr int kMaxLabels = 1 << 20;
constexpr std::string_view kPretrainingSuffix = "ForPreTraining";

absl::StatusOr<int64_t> LabelCount(const Json& config) {
  const auto names = config.find("id2label");
  ASSIGN_OR_RETURN(int64_t count, ValueOr<int64_t>(config, "num_labels", 2));
  if (names != config.end() && !names->is_null()) {
    if (!names->is_object()) return BadInput("id2label must map each output's number to a name");
    count = std::ssize(*names);
  }
  if (count < 1 || count > kMaxLabels) return BadInput("it cannot have %d labels", count);
  return count;
}

// Returns the task head that `config` describes, or null if it has none that Drover supports. Among
// the heads of one Transformers class, `problem_type` and the number of outputs decide.
absl::StatusOr<const HeadSpec*> TaskHeadOf(const Json& config) {
  const std::string name = NamedHfClass(config);
  const auto is_of_class = [&](const HeadSpec& head) {
    return IsTaskHead(head.head) && head.outputs != kEmbeddingOutputs &&
           name.ends_with(head.hf_class_suffix);
  };
  const std::span<const HeadSpec> heads = AllHeads();
  const auto first = std::ranges::find_if(heads, is_of_class);
  if (first == heads.end()) return nullptr;
  if (first->hf_problem_type.empty()) return &*first;

  ASSIGN_OR_RETURN(const int64_t count, LabelCount(config));
  const auto exact = std::ranges::find_if(
      heads, [&](const HeadSpec& head) { return is_of_class(head) && head.outputs == count; });
  const HeadSpec& head = exact == heads.end() ? *first : *exact;
  ASSIGN_OR_RETURN(const std::string problem, ValueOr<std::string>(config, "problem_type", ""));
  const HeadSpec& multilabel = SpecOf(HEAD_MULTILABEL);
  if (problem == multilabel.hf_problem_type) return &multilabel;
  // A single output that is declared as a class is still one score.
  const bool agrees =
      problem.empty() || problem == head.hf_problem_type || problem == first->hf_problem_type;
  return agrees ? &head : nullptr;
}

// Reads the labels of a head that has an output for each label.
absl::Status ReadLabels(const Json& config, ModelConfig& model) {
  const Json names = config.value("id2label", Json());
  ASSIGN_OR_RETURN(const int64_t count, LabelCount(config));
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
  return absl::StrCat(FamilyOf(model).hf.class_prefix, model.pair_head()
                                                           ? kPretrainingSuffix
                                                           : SpecOf(model.head()).hf_class_suffix);
}

std::string HfEncoderClass(const ModelConfig& model) {
  return absl::StrCat(FamilyOf(model).hf.class_prefix, "Model");
}

std::string NamedHfClass(const Json& config) {
  const Json classes = config.value("architectures", Json());
  if (!classes.is_array() || classes.empty() || !classes[0].is_string()) return "";
  return classes[0].get<std::string>();
}

bool MayHaveMaskedLmHead(const Json& config) {
  const std::string name = NamedHfClass(config);
  return name.empty() || name.ends_with(kPretrainingSuffix) ||
         name.ends_with(SpecOf(HEAD_MASKED_LM).hf_class_suffix);
}

std::string DescribeHfHead(const Json& config) {
  const std::string name = NamedHfClass(config);
  if (name.empty()) return "architectures is missing";
  const Json problem = config.value("problem_type", Json());
  if (problem.is_null()) return "architectures is " + name;
  return absl::StrFormat("architectures is %s, and problem_type is %s with %d outputs", name,
                         Dump(problem), LabelCount(config).value_or(0));
}

absl::StatusOr<double> ReadClassifierDropout(const Json& config, const ModelConfig& model) {
  const std::string key(ClassifierOf(model).hf_dropout_key);
  if (key.empty()) return DefaultClassifierDropout(model);
  ASSIGN_OR_RETURN(const double dropout, ValueOr(config, key, DefaultClassifierDropout(model)));
  if (dropout < 0 || dropout >= 1) return BadInput("%s cannot be %g", key, dropout);
  return dropout;
}

void WriteHfHead(const ModelConfig& model, Json& config) {
  if (!HasClassifier(model)) return;
  if (const std::string_view key = ClassifierOf(model).hf_dropout_key; !key.empty()) {
    config[key] = model.classifier_dropout_prob();
  }
  const HeadSpec& head = SpecOf(model.head());
  if (head.hf_problem_type.empty() && head.outputs != kOutputPerLabel) return;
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
  if (!head.hf_problem_type.empty()) config["problem_type"] = head.hf_problem_type;
}

absl::Status ReadHfHead(const Json& config, ModelConfig& model) {
  ASSIGN_OR_RETURN(const HeadSpec* head, TaskHeadOf(config));
  if (head == nullptr) return absl::OkStatus();
  model.set_head(head->head);
  ASSIGN_OR_RETURN(const double dropout, ReadClassifierDropout(config, model));
  model.set_classifier_dropout_prob(dropout);
  return head->outputs == kOutputPerLabel ? ReadLabels(config, model) : absl::OkStatus();
}

}  // namespace drover
