#include "artifacts/families/family.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/log/check.h"
#include "common/job/heads.h"

namespace drover {

std::span<const FamilySpec> AllFamilies() {
  // Messages list the presets in this order.
  static const absl::NoDestructor<std::vector<FamilySpec>> kFamilies({
      BertFamily(),
      AlbertFamily(),
      DistilBertFamily(),
      RobertaFamily(),
      XlmRobertaFamily(),
      CamembertFamily(),
      ModernBertFamily(),
  });
  return *kFamilies;
}

const FamilySpec& SpecOf(Family family) {
  const std::span<const FamilySpec> families = AllFamilies();
  const auto spec = std::ranges::find(families, family, &FamilySpec::family);
  CHECK(spec != families.end()) << "family " << family << " is not in AllFamilies";
  return *spec;
}

bool MayHavePooler(const ModelConfig& model) {
  const std::vector<HfName>& modules = FamilyOf(model).hf.modules;
  return !HasClassifier(model) && std::ranges::count(modules, "pair.pooler", &HfName::drover) > 0;
}

bool HasTaskPooler(const ModelConfig& model) {
  return HasClassifier(model) && SpecOf(model.head()).pooling == Pooling::kPerSequence &&
         !FamilyOf(model).task_heads_keep_transform;
}

bool PoolsAllTokens(const ModelConfig& model) {
  if (HasEmbeddingHead(model)) return model.sentence_embedding().pooling() != EMBEDDING_POOLING_CLS;
  return SpecOf(model.head()).pooling == Pooling::kPerSequence &&
         model.classifier_pooling() == CLASSIFIER_POOLING_MEAN;
}

int AttentionRadius(const ModelConfig& model, int layer) {
  const bool local = model.has_local_attention() && layer % model.global_attn_every_n_layers() != 0;
  return local ? model.local_attention() / 2 : 0;
}

const ClassifierSpec& ClassifierOf(const ModelConfig& model) {
  const FamilySpec& family = FamilyOf(model);
  const auto special = family.classifier_by_head.find(model.head());
  return special == family.classifier_by_head.end() ? family.classifier : special->second;
}

double DefaultClassifierDropout(const ModelConfig& model) {
  return ClassifierOf(model).dropout.value_or(model.hidden_dropout_prob());
}

}  // namespace drover
