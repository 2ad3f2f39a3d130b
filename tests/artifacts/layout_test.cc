#include "artifacts/families/presets.h"
#include "artifacts/tensor_layout.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

ModelConfig Preset(std::string_view name) { return FindPreset(name).value_or(ModelConfig()); }

// As published, the pooler belongs to the encoder.
int64_t EncoderParameters(const ModelConfig& model) {
  int64_t count = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    if (!tensor.name.starts_with("mlm.") && !tensor.name.starts_with("pair.output")) {
      count += tensor.size();
    }
  }
  return count;
}

TEST(LayoutTest, PresetsHaveThePublishedParameterCounts) {
  const std::tuple<const char*, int64_t, int64_t> published[] = {
      {"bert-base", 109'482'240, 110'106'428},   {"bert-large", 335'141'888, 336'226'108},
      {"albert-base", 11'683'584, 11'813'810},   {"albert-large", 17'683'968, 17'847'474},
      {"albert-xlarge", 58'724'864, 59'021'490}, {"albert-xxlarge", 222'595'584, 223'158'450},
      {"distilbert", 66'362'880, 66'985'530},
  };
  EXPECT_EQ(PresetNames().size(), std::size(published));
  for (const auto& [name, encoder, with_heads] : published) {
    EXPECT_EQ(EncoderParameters(Preset(name)), encoder) << name;
    EXPECT_EQ(ParameterCount(Preset(name)), with_heads) << name;
  }
}

TEST(LayoutTest, SharingModesHaveThePublishedParameterCounts) {
  ModelConfig model = Preset("albert-base");
  for (const auto& [sharing, count] : {std::pair{SHARING_ATTENTION, 63'647'232},
                                       {SHARING_FFN, 37'686'528},
                                       {SHARING_NONE, 89'650'176}}) {
    model.set_sharing(sharing);
    EXPECT_EQ(EncoderParameters(model), count);
  }
}

TEST(LayoutTest, ConsecutiveLayersShareAGroupOfInnerBlocks) {
  ModelConfig model = Preset("albert-base");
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

}  // namespace
}  // namespace drover
