// The description of a model family, such as BERT or ALBERT. Each family fills in a FamilySpec in
// a file of its own in this folder, and other code asks the spec for a property instead of
// comparing Family values.
//
// To add a family: give it a value in job.proto's Family, write NAME.cc here as bert.cc is written,
// declare its function at the end of this file, and list that in AllFamilies (family.cc).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/job/job.pb.h"
#include "common/job/task_settings.h"

namespace drover {

// The architecture of an encoder block. artifacts/block_spec.cc describes each type, and
// trainer/model/ implements it.
enum class BlockType : uint8_t {
  kPostNorm,  // BERT's block: a LayerNorm after each residual addition.
  // ModernBERT's block: a LayerNorm before each sublayer, and a gated feed-forward network.
  kPreNorm,
};

// How a model learns of each token's position.
enum class PositionType : uint8_t {
  kLearned,              // A table with a row for each position.
  kLearnedAfterPadding,  // The same, but position 0 is the row after the padding token's id.
  kRotary,               // Attention rotates each query and key by its position.
};

enum class PoolerActivation : uint8_t { kTanh, kRelu };

// A published model size, which a job selects with `model.preset`.
struct PresetSize {
  std::string_view name;
  int hidden_size = 0;
  int layers = 0;
  int attention_heads = 0;
  int intermediate_size = 4 * hidden_size;
};

// What Drover and Transformers each call one module or config key.
struct HfName {
  std::string_view drover;
  std::string_view hf;
};

// The last layer of a task head, and the dropout before that layer.
struct ClassifierSpec {
  std::string_view hf_module;
  std::string_view hf_dropout_key;  // The key in config.json. Empty if Transformers has none.
  std::optional<double> dropout;    // The default. If empty, the model's hidden_dropout_prob.
  // The name of the head's pooler, if that is not the one in HfFormat::modules.
  std::string_view hf_pooler_module;
  bool drops_pooler_input = false;  // The same dropout also comes before the pooler.
};

// How Transformers stores a model of one family.
struct HfFormat {
  std::string_view model_type;    // The value of that key in config.json.
  std::string_view class_prefix;  // Such as "Bert", for BertForMaskedLM.

  // Maps fields of ModelConfig to keys of config.json, in the order in which they are written.
  std::vector<HfName> config_keys;
  // Second names for some of those keys. If a config.json has both names, the second counts.
  std::vector<HfName> config_aliases;
  // The preset that has Transformers' defaults, for the keys that a config.json leaves out, and
  // those of the defaults that differ from the preset.
  std::string_view default_preset;
  ModelConfig other_defaults;
  // Keys for which Drover supports only Transformers' default, each with that value.
  std::vector<std::pair<std::string_view, std::string_view>> fixed_values;
  // The keys that hold the ids of the tokens before and after a text.
  std::vector<std::string_view> cls_id_keys;
  std::vector<std::string_view> sep_id_keys;

  // The start of the encoder's tensor names, such as "bert.". A model saved with no head omits it.
  std::string_view base_prefix;
  // The modules outside the blocks, in the order in which they are exported. A module's tensors are
  // MODULE.weight and MODULE.bias.
  std::vector<HfName> modules;
  // The start of a block's tensor names. $0 is the layer or group, and $1 the block within it.
  std::string_view block_prefix;
  // The modules of a block. In Drover's names here, $0 stands for the number of the block's
  // attention weights and $1 for that of its feed-forward weights, which layers may share.
  // Consecutive modules with one name in Transformers are stacked in one tensor there.
  std::vector<HfName> block_modules;
  // The second names of tied tensors, which a file may use instead of the first or beside it.
  std::vector<HfName> tied_aliases;
  // Parts of tensor names as other code bases spell them, each with Transformers' spelling.
  std::vector<std::pair<std::string_view, std::string_view>> other_spellings;

  // How the names of the encoder's tensors and of the pretraining heads' tensors start, without
  // base_prefix. An import uses these prefixes to classify the tensors that it does not need.
  std::vector<std::string_view> encoder_prefixes;
  std::vector<std::string_view> pretraining_prefixes;
};

// Everything that differs between model families. The tokenizer is not part of it, because any
// family can train on any vocabulary.
struct FamilySpec {
  Family family = {};
  std::string_view display_name;  // For messages, such as "DistilBERT".

  BlockType block = BlockType::kPostNorm;
  PositionType positions = PositionType::kLearned;
  bool biases = true;  // Otherwise only a head's last layer has a bias.
  // The embeddings may be narrower than the blocks, and a linear layer always projects them.
  bool factorized_embeddings = false;
  // Transformers' class has groups of layers that share weights, and several blocks in a layer.
  bool layer_groups = false;
  bool token_types = true;  // The model has token type (segment) embeddings.
  bool pair_head = true;    // Pretraining can have a pooler and a sentence-pair classifier.
  // The blocks apply dropout to the attention output, as well as to the feed-forward output.
  bool attention_output_dropout = true;
  // Set if Transformers hard-codes LayerNorm's epsilon, so that an export cannot have another.
  std::optional<double> fixed_layer_norm_eps;

  // Set if the heads' activation is not the model's hidden_act.
  std::optional<Activation> head_activation;
  // Task heads have no pooler, and begin with the masked-LM head's linear layer and LayerNorm.
  bool task_heads_keep_transform = false;
  PoolerActivation pooler_activation = PoolerActivation::kTanh;
  // `classifier` describes every task head that has no entry in `classifier_by_head`.
  ClassifierSpec classifier;
  std::map<Head, ClassifierSpec> classifier_by_head;

  std::vector<PresetSize> presets;
  // The settings that all presets have in common. FindPreset adds the sizes.
  ModelConfig preset_defaults;
  // The pair task and the masking that the family was published with.
  ObjectiveConfig objective;
  // The published fine-tuning settings. A task that is not listed takes the BERT paper's.
  SettingsByTask finetuning;

  HfFormat hf;
};

// One entry for each value of Family. The specs last until the program ends.
std::span<const FamilySpec> AllFamilies();

const FamilySpec& SpecOf(Family family);
inline const FamilySpec& FamilyOf(const ModelConfig& model) { return SpecOf(model.family()); }

// Whether a stored model of this family and head can have the pooler of the sentence-pair head.
// RoBERTa's files have that without the rest of the head.
bool MayHavePooler(const ModelConfig& model);

// Whether the model's task head has a pooler, and whether it reads the mean or the maximum of a
// sequence's states instead of the first.
bool HasTaskPooler(const ModelConfig& model);
bool PoolsAllTokens(const ModelConfig& model);

// How far a token attends to either side in `layer`, or 0 if it attends to its whole sequence.
int AttentionRadius(const ModelConfig& model, int layer);

// Describes the last layer of the model's task head.
const ClassifierSpec& ClassifierOf(const ModelConfig& model);

// The published dropout probability before the last layer of the model's task head.
double DefaultClassifierDropout(const ModelConfig& model);

// Each of these functions builds one family's spec, in that family's file.
FamilySpec AlbertFamily();
FamilySpec BertFamily();
FamilySpec CamembertFamily();
FamilySpec DistilBertFamily();
FamilySpec ModernBertFamily();
FamilySpec RobertaFamily();
FamilySpec XlmRobertaFamily();

}  // namespace drover
