// Checks that every family and every head has a complete description. A new family or head is
// covered as soon as it has a value in job.proto.
#include "artifacts/families/family.h"

#include <algorithm>
#include <set>

#include "artifacts/families/presets.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/tensor_names.h"
#include "artifacts/tensor_layout.h"
#include "common/job/job_values.h"
#include "dataloader/task/settings.h"
#include "tests/support.h"

namespace drover {
namespace {

template <typename Enum>
std::vector<Enum> EnumValues() {
  const google::protobuf::EnumDescriptor& type = *google::protobuf::GetEnumDescriptor<Enum>();
  std::vector<Enum> values(type.value_count());
  for (int i = 0; i < type.value_count(); ++i)
    values[i] = static_cast<Enum>(type.value(i)->number());
  return values;
}

// Returns every preset of every family, once with each head.
std::vector<ModelConfig> EveryPresetWithEveryHead() {
  std::vector<ModelConfig> models;
  for (const std::string& preset : PresetNames()) {
    for (const Head head : EnumValues<Head>()) {
      ModelConfig& model = models.emplace_back(FindPreset(preset).value());
      model.set_head(head);
      model.set_pair_head(!IsTaskHead(head) && FamilyOf(model).pair_head);
      if (IsTaskHead(head)) model.set_classifier_dropout_prob(DefaultClassifierDropout(model));
      if (SpecOf(head).outputs != kOutputPerLabel) continue;
      for (const char* label : {"red", "green", "blue"}) model.add_labels(label);
    }
  }
  return models;
}

TEST(FamilyTest, EveryFamilyHasOneCompleteSpec) {
  EXPECT_EQ(AllFamilies().size(), EnumValues<Family>().size());
  for (const Family family : EnumValues<Family>()) {
    SCOPED_TRACE(NameOf(family));
    const FamilySpec& spec = SpecOf(family);
    const HfFormat& hf = spec.hf;
    for (const std::string_view text :
         {spec.display_name, hf.model_type, hf.class_prefix, hf.base_prefix}) {
      EXPECT_NE(text, "");
    }
    EXPECT_TRUE(spec.objective.has_pair_task() && spec.objective.has_masking());
    EXPECT_TRUE(spec.pair_head || spec.objective.pair_task() == PAIR_TASK_NONE);
    EXPECT_NE(HfAlias("embeddings.word.weight", family), "");
    for (const HfName& key : hf.config_keys) {
      EXPECT_NE(ModelConfig::descriptor()->FindFieldByName(key.drover), nullptr) << key.drover;
    }
    EXPECT_THAT(spec.presets,
                testing::Contains(testing::Field(&PresetSize::name, hf.default_preset)));
    for (const PresetSize& preset : spec.presets) {
      const ModelConfig model = FindPreset(preset.name).value();
      EXPECT_EQ(model.family(), family) << "another family also has the preset " << preset.name;
      EXPECT_GT(model.vocab_size(), 0);
      EXPECT_EQ(model.type_vocab_size() > 0, spec.token_types);
    }
  }
}

TEST(FamilyTest, EveryHeadHasOneCompleteSpec) {
  EXPECT_EQ(AllHeads().size(), EnumValues<Head>().size());
  for (const Head head : EnumValues<Head>()) {
    const HeadSpec& spec = SpecOf(head);
    for (const std::string_view text : {spec.purpose, spec.hf_class_suffix, spec.hf_pipeline_tag}) {
      EXPECT_NE(text, "") << NameOf(head);
    }
    EXPECT_GE(spec.sequences_per_example, 1) << NameOf(head);
  }
}

TEST(FamilyTest, EveryTensorHasItsOwnTransformersName) {
  for (const ModelConfig& model : EveryPresetWithEveryHead()) {
    SCOPED_TRACE(NameOf(model.family()) + " " + NameOf(model.head()));
    std::set<std::string> unnamed;
    for (const TensorSpec& tensor : ModelTensors(model)) unnamed.insert(tensor.name);
    std::set<std::string> hf_names;
    for (const auto& [hf_name, parts] : HfTensors(model)) {
      EXPECT_FALSE(hf_name.starts_with('.')) << parts[0].name << " has an empty module name";
      EXPECT_TRUE(hf_names.insert(hf_name).second) << hf_name << " is used twice";
      for (const TensorSpec& part : parts) unnamed.erase(part.name);
    }
    EXPECT_THAT(unnamed, testing::IsEmpty());
  }
}

TEST(FamilyTest, ThePrefixesCoverTheTensorsOfAPretrainedModel) {
  for (const FamilySpec& family : AllFamilies()) {
    const HfFormat& hf = family.hf;
    for (const HfTensor& named : HfTensors(FindPreset(hf.default_preset).value())) {
      std::string_view bare = named.hf_name;
      if (bare.starts_with(hf.base_prefix)) bare.remove_prefix(hf.base_prefix.size());
      EXPECT_TRUE(std::ranges::any_of(
          IsHeadTensor(named.first()) ? hf.pretraining_prefixes : hf.encoder_prefixes,
          [&](std::string_view prefix) { return bare.starts_with(prefix); }))
          << named.hf_name;
    }
  }
}

TEST(FamilyTest, AnExportedConfigIsReadBackUnchanged) {
  const Path path = ScratchFolder() / kHfConfigFile;
  for (ModelConfig model : EveryPresetWithEveryHead()) {
    if (HasEmbeddingHead(model)) continue;  // That head is described in modules.json instead.
    // These differ from every preset, so they come back only if the family has a key for them.
    model.set_vocab_size(77);
    model.set_max_position_embeddings(33);
    model.set_num_hidden_layers(5);
    model.set_intermediate_size(99);
    model.set_hidden_dropout_prob(0.25);
    model.set_attention_probs_dropout_prob(0.125);
    if (HasTaskHead(model) && ClassifierOf(model).hf_dropout_key.empty()) {
      model.set_classifier_dropout_prob(DefaultClassifierDropout(model));
    }
    ASSERT_OK(WriteFileAtomically(path, Dump(MakeHfConfig(model, /*ids=*/{}))));
    ModelConfig read = OrDie(ReadHfConfig(path));
    read.set_pair_head(model.pair_head());  // Only the weights record the pair head.
    for (int i = 0; i < ModelConfig::descriptor()->field_count(); ++i) {
      const google::protobuf::FieldDescriptor& field = *ModelConfig::descriptor()->field(i);
      if (field.is_repeated() || field.message_type() != nullptr) continue;
      EXPECT_EQ(FormatValue(read, field), FormatValue(model, field))
          << NameOf(model.family()) << " " << field.name();
    }
    EXPECT_TRUE(HaveSameOutputs(read, model)) << NameOf(model.head());
  }
}

TEST(FamilyTest, TheDefaultClassifierDropoutIsTransformers) {
  const auto dropout = [](const char* preset, Head head) {
    ModelConfig model = FindPreset(preset).value();
    model.set_hidden_dropout_prob(0.3);
    model.set_head(head);
    return DefaultClassifierDropout(model);
  };
  EXPECT_EQ(dropout("bert-base", HEAD_CLASSES), 0.3);
  EXPECT_EQ(dropout("bert-base", HEAD_SPAN), 0);
  EXPECT_EQ(dropout("albert-base", HEAD_CHOICE), 0.1);
  EXPECT_EQ(dropout("albert-base", HEAD_SPAN), 0);
  EXPECT_EQ(dropout("distilbert", HEAD_NUMBER), 0.2);
  EXPECT_EQ(dropout("distilbert", HEAD_SPAN), 0.1);
  EXPECT_EQ(dropout("roberta-base", HEAD_CLASSES), 0.3);
  EXPECT_EQ(dropout("roberta-base", HEAD_SPAN), 0);
  EXPECT_EQ(dropout("modernbert-base", HEAD_CHOICE), 0);
}

TEST(FamilyTest, FinetuningSettingsNameTasksThatExist) {
  std::set<std::string> tasks;
  for (const Task task : EnumValues<Task>()) tasks.insert(NameOf(task));
  for (const FamilySpec& family : AllFamilies()) {
    for (const auto& [task, settings] : family.finetuning) {
      EXPECT_TRUE(tasks.contains(std::string(task))) << family.display_name << " lists " << task;
    }
  }
}

TEST(FamilyTest, ATaskWithoutSettingsOfItsFamilyTakesBerts) {
  const ModelConfig albert = FindPreset("albert-base").value();
  const auto settings = [&](Task task) {
    return PublishedSettings(task, albert, FamilyOf(albert).finetuning);
  };
  EXPECT_EQ(settings(TASK_RTE).learning_rate, 3e-5);
  EXPECT_EQ(settings(TASK_RTE).warmup_ratio, 0.25);
  EXPECT_EQ(settings(TASK_SQUAD).length, 384);
  EXPECT_EQ(settings(TASK_SQUAD2).length, 512);
  EXPECT_EQ(settings(TASK_SWAG).batch, 16);
  EXPECT_EQ(settings(TASK_SWAG).epochs, 3);
}

}  // namespace
}  // namespace drover
