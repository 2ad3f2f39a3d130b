#include "artifacts/block_spec.h"
#include "artifacts/families/presets.h"
#include "artifacts/student.h"
#include "artifacts/tensor_layout.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

ModelConfig PresetModel(std::string_view name) { return FindPreset(name).value_or(ModelConfig()); }

// Counts the parameters as the papers do: without the pretraining heads, but with the pooler.
int64_t EncoderParameters(const ModelConfig& model) {
  int64_t count = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    if (!tensor.name.starts_with("mlm.") && !tensor.name.starts_with("pair.output")) {
      count += tensor.size();
    }
  }
  return count;
}

TEST(StudentTest, AModernBertsLayersKeepTheirOrderAndWhereTheyCanTheirKind) {
  const ModelConfig teacher = PresetModel("modernbert-base");
  ModelConfig student = teacher;
  for (int count = 1; count <= teacher.num_hidden_layers(); ++count) {
    student.set_num_hidden_layers(count);
    const std::vector<int> layers = EvenlySpacedLayers(student, teacher);
    EXPECT_EQ(std::ranges::adjacent_find(layers, std::greater_equal()), layers.end()) << count;
  }
  student.set_num_hidden_layers(6);  // Even spacing alone gives 0, 3, 7, 11, 14, 18.
  EXPECT_THAT(EvenlySpacedLayers(student, teacher), testing::ElementsAre(0, 4, 7, 12, 14, 19));
}

TEST(LayoutTest, PresetsHaveThePublishedParameterCounts) {
  const std::tuple<const char*, int64_t, int64_t> published[] = {
      {"bert-base", 109'482'240, 110'106'428},
      {"bert-large", 335'141'888, 336'226'108},
      {"minilm", 22'713'216, 22'893'116},
      {"albert-base", 11'683'584, 11'813'810},
      {"albert-large", 17'683'968, 17'847'474},
      {"albert-xlarge", 58'724'864, 59'021'490},
      {"albert-xxlarge", 222'595'584, 223'158'450},
      {"distilbert", 66'362'880, 66'985'530},
      {"roberta-base", 124'055'040, 124'697'433},
      {"roberta-large", 354'310'144, 355'412'057},
      {"distilroberta", 81'527'808, 82'170'201},
      {"xlm-roberta-base", 277'453'056, 278'295'186},
      {"xlm-roberta-large", 558'840'832, 560'142'482},
      {"camembert-base", 110'031'360, 110'655'493},
      {"modernbert-base", 149'014'272, 149'655'232},
      {"modernbert-large", 394'781'696, 395'881'664},
  };
  EXPECT_EQ(PresetNames().size(), std::size(published));
  for (const auto& [name, encoder, with_heads] : published) {
    EXPECT_EQ(EncoderParameters(PresetModel(name)), encoder) << name;
    EXPECT_EQ(ParameterCount(PresetModel(name)), with_heads) << name;
  }
}

TEST(LayoutTest, SharingModesHaveThePublishedParameterCounts) {
  ModelConfig model = PresetModel("albert-base");
  for (const auto& [sharing, count] : {std::pair{SHARING_ATTENTION, 63'647'232},
                                       {SHARING_FFN, 37'686'528},
                                       {SHARING_NONE, 89'650'176}}) {
    model.set_sharing(sharing);
    EXPECT_EQ(EncoderParameters(model), count);
  }
}

TEST(LayoutTest, ConsecutiveLayersShareAGroupOfInnerBlocks) {
  ModelConfig model = PresetModel("albert-base");
  model.set_num_hidden_layers(4);
  model.set_num_hidden_groups(2);
  model.set_inner_group_num(2);
  model.set_sharing(SHARING_ATTENTION);
  std::vector<int> attention;
  std::vector<int> ffn;
  for (const BlockUse& use : BlockSchedule(model)) {
    attention.push_back(use.attention);
    ffn.push_back(use.ffn);
  }
  EXPECT_THAT(attention, ElementsAre(0, 1, 0, 1, 2, 3, 2, 3));
  EXPECT_THAT(ffn, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

TEST(LayoutTest, OnlyFusedTensorsAreUnaligned) {
  ModelConfig model = PresetModel("bert-base");
  model.set_hidden_size(12);  // No tensor of a block then ends on a multiple of 64.
  model.set_num_hidden_layers(1);
  std::vector<std::string> unaligned;
  int64_t end = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    if (tensor.offset % 64 != 0) {
      unaligned.push_back(tensor.name);
      EXPECT_EQ(tensor.offset, end) << tensor.name;
    }
    end = tensor.offset + tensor.size();
  }
  EXPECT_THAT(unaligned, ElementsAre("attention.0.key.weight", "attention.0.value.weight",
                                     "attention.0.key.bias", "attention.0.value.bias"));
}

TEST(BlockSpecTest, EveryBlockFollowsTheNamingRulesAndCountsItsMatrices) {
  for (const std::string& preset : PresetNames()) {
    const ModelConfig model = PresetModel(preset);
    for (int i = 0; i < BlockCount(model); ++i) {
      const BlockSpec block = SpecOfBlock(model, i);
      int64_t weights = 0;
      for (const auto& [tensor, fused] : block.tensors.entries()) {
        EXPECT_THAT(tensor.name,
                    testing::AnyOf(
                        testing::StartsWith(absl::StrCat("attention.", block.use.attention, ".")),
                        testing::StartsWith(absl::StrCat("ffn.", block.use.ffn, "."))));
        if (tensor.role == TensorRole::kMatrix) weights += tensor.size();
      }
      // With no keys to attend to, a token costs one multiply-accumulate for each matrix element.
      EXPECT_EQ(block.attention_macs(0) + block.output_macs, static_cast<double>(weights))
          << preset;
    }
  }
}

}  // namespace
}  // namespace drover
