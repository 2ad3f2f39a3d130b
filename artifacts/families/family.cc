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
  });
  return *kFamilies;
}

const FamilySpec& SpecOf(Family family) {
  const std::span<const FamilySpec> families = AllFamilies();
  const auto spec = std::ranges::find(families, family, &FamilySpec::family);
  CHECK(spec != families.end()) << "family " << family << " is not in AllFamilies";
  return *spec;
}

bool MayHavePairHead(const ModelConfig& model) {
  return !HasTaskHead(model) && FamilyOf(model).pair_head;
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
