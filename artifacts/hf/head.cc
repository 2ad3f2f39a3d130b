#include "artifacts/hf/head.h"

#include <array>
#include <map>
#include <string>
#include <utility>

namespace drover {
namespace {

constexpr int kMostLabels = 1 << 20;

// In the order of Family, and of Head.
constexpr std::array kClassPrefixes = {"Albert", "Bert", "DistilBert"};
constexpr std::array kClassSuffixes = {"ForMaskedLM", "ForSequenceClassification",
                                       "ForSequenceClassification", "ForQuestionAnswering",
                                       "ForMultipleChoice"};

// Null where Transformers has no dropout.
const char* DropoutKey(const ModelConfig& model) {
  const bool span = model.head() == HEAD_SPAN;
  if (model.family() == FAMILY_DISTILBERT) return span ? "qa_dropout" : "seq_classif_dropout";
  if (span) return nullptr;
  return model.family() == FAMILY_BERT ? "classifier_dropout" : "classifier_dropout_prob";
}

Head HeadOfClass(const Json& config) {
  const Json classes = config.value("architectures", Json());
  if (!classes.is_array() || classes.empty() || !classes[0].is_string()) return HEAD_MASKED_LM;
  if (config.value("problem_type", Json()) == "multi_label_classification") return HEAD_MASKED_LM;
  for (const Head head : {HEAD_CLASSES, HEAD_SPAN, HEAD_CHOICE}) {
    if (classes[0].get<std::string>().ends_with(kClassSuffixes[head])) return head;
  }
  return HEAD_MASKED_LM;
}

absl::Status ReadLabels(const Json& config, ModelConfig& model) {
  const Json names = config.value("id2label", Json());
  ASSIGN_OR_RETURN(int64_t count, ValueOr<int64_t>(config, "num_labels", 2));
  if (names.is_object()) count = std::ssize(names);
  if (count < 1 || count > kMostLabels) return BadInput("it cannot have %d labels", count);
  if (count == 1) {
    model.set_head(HEAD_NUMBER);
    return absl::OkStatus();
  }
  // Json finds a key by searching all of them.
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
  return std::string(kClassPrefixes[model.family()]) +
         (model.pair_head() ? "ForPreTraining" : kClassSuffixes[model.head()]);
}

void WriteHfHead(const ModelConfig& model, Json& config) {
  if (!HasTaskHead(model)) return;
  if (const char* key = DropoutKey(model)) config[key] = model.classifier_dropout_prob();
  if (model.head() != HEAD_CLASSES && model.head() != HEAD_NUMBER) return;
  Json::object_t names;
  std::map<std::string, int> ids;
  const auto name = [&](int id, const std::string& label) {
    names.emplace_back(std::to_string(id), label);  // Unlike operator[], this does not search.
    ids[label] = id;
  };
  for (int id = 0; id < model.labels_size(); ++id) name(id, model.labels(id));
  if (model.head() == HEAD_NUMBER) name(0, "score");
  config["id2label"] = std::move(names);
  config["label2id"] = ids;
  config["problem_type"] =
      model.head() == HEAD_NUMBER ? "regression" : "single_label_classification";
}

absl::Status ReadHfHead(const Json& config, ModelConfig& model) {
  const Head head = HeadOfClass(config);
  if (head == HEAD_MASKED_LM) return absl::OkStatus();
  model.set_head(head);
  double dropout = UsualClassifierDropout(model);
  if (const char* key = DropoutKey(model)) {
    ASSIGN_OR_RETURN(dropout, ValueOr(config, key, dropout));
    if (dropout < 0 || dropout >= 1) return BadInput("%s cannot be %g", key, dropout);
  }
  model.set_classifier_dropout_prob(dropout);
  return head == HEAD_CLASSES ? ReadLabels(config, model) : absl::OkStatus();
}

}  // namespace drover
