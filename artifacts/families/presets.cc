#include "artifacts/families/presets.h"

#include <algorithm>
#include <array>

namespace drover {
namespace {

struct Preset {
  std::string_view name;
  Family family;
  int hidden;
  int layers;
  int heads;
};

constexpr auto kPresets = std::to_array<Preset>({
    {"bert-base", FAMILY_BERT, 768, 12, 12},
    {"bert-large", FAMILY_BERT, 1024, 24, 16},
    {"albert-base", FAMILY_ALBERT, 768, 12, 12},
    {"albert-large", FAMILY_ALBERT, 1024, 24, 16},
    {"albert-xlarge", FAMILY_ALBERT, 2048, 24, 16},  // Hugging Face's heads; some sources say 32.
    {"albert-xxlarge", FAMILY_ALBERT, 4096, 12, 64},
    {"distilbert", FAMILY_DISTILBERT, 768, 6, 12},
});

}  // namespace

std::vector<std::string> PresetNames() {
  std::vector<std::string> names;
  names.reserve(kPresets.size());
  for (const Preset& preset : kPresets) names.emplace_back(preset.name);
  return names;
}

std::optional<ModelConfig> FindPreset(std::string_view name) {
  const auto* preset = std::ranges::find(kPresets, name, &Preset::name);
  if (preset == kPresets.end()) return std::nullopt;
  const bool albert = preset->family == FAMILY_ALBERT;
  const bool distilbert = preset->family == FAMILY_DISTILBERT;

  ModelConfig model;
  model.set_family(preset->family);
  model.set_vocab_size(albert ? 30000 : 30522);
  model.set_embedding_size(albert ? 128 : preset->hidden);
  model.set_hidden_size(preset->hidden);
  model.set_intermediate_size(4 * preset->hidden);
  model.set_num_hidden_layers(preset->layers);
  model.set_num_attention_heads(preset->heads);
  model.set_sharing(albert ? SHARING_ALL : SHARING_NONE);
  model.set_type_vocab_size(distilbert ? 0 : 2);
  model.set_hidden_act(albert ? ACTIVATION_GELU_NEW : ACTIVATION_GELU);
  model.set_hidden_dropout_prob(albert ? 0 : 0.1);
  model.set_attention_probs_dropout_prob(albert ? 0 : 0.1);
  model.set_pair_head(!distilbert);
  return model;
}

ObjectiveConfig PublishedObjective(Family family) {
  ObjectiveConfig objective;
  objective.set_pair_task(family == FAMILY_ALBERT ? PAIR_TASK_SOP
                          : family == FAMILY_BERT ? PAIR_TASK_NSP
                                                  : PAIR_TASK_NONE);
  objective.set_masking(family == FAMILY_ALBERT ? MASKING_NGRAM : MASKING_TOKEN);
  return objective;
}

}  // namespace drover
