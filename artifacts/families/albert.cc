// ALBERT version 2 (Lan et al., 2019): BERT's blocks with weights shared across layers, factorized
// embeddings, and sentence-order prediction.
#include <array>

#include "artifacts/families/family.h"

namespace drover {
namespace {

// The ALBERT paper's fine-tuning hyperparameters for one task.
struct AlbertTaskRow {
  std::string_view task;
  double learning_rate;
  int batch;
  double steps;
  double warmup_steps;
  double dropout;
  double training_examples;  // The size of the task's published training set.
  int length;
};

constexpr auto kAlbertTasks = std::to_array<AlbertTaskRow>({
    {"cola", 1e-5, 16, 5336, 320, 0, 8551, 512},
    {"stsb", 2e-5, 16, 3598, 214, 0, 5749, 512},
    {"sst2", 1e-5, 32, 20935, 1256, 0, 67349, 512},
    {"mnli", 3e-5, 128, 10000, 1000, 0, 392702, 512},
    {"qnli", 1e-5, 32, 33112, 1986, 0, 104743, 512},
    {"qqp", 5e-5, 128, 14000, 1000, 0.1, 363846, 512},
    {"rte", 3e-5, 32, 800, 200, 0.1, 2490, 512},
    {"mrpc", 2e-5, 32, 800, 200, 0, 3668, 512},
    {"wnli", 2e-5, 16, 2000, 250, 0.1, 635, 512},
    {"squad", 5e-5, 48, 3649, 365, 0, 87599, 384},
    {"squad2", 3e-5, 48, 8144, 814, 0, 130319, 512},
    // At 2e-5 with dropout, version 2 diverges on RACE.
    {"race", 1e-5, 32, 12000, 1000, 0, 87866, 512},
});

// The paper counts steps on each whole training set. They are converted to epochs here, so that
// the settings also suit a subset of the data.
SettingsByTask AlbertFinetuning() {
  SettingsByTask settings;
  for (const AlbertTaskRow& row : kAlbertTasks) {
    settings[row.task] = {.learning_rate = row.learning_rate,
                          .batch = row.batch,
                          .epochs = row.steps * row.batch / row.training_examples,
                          .warmup_ratio = row.warmup_steps / row.steps,
                          .length = row.length,
                          .dropout = row.dropout};
  }
  return settings;
}

}  // namespace

FamilySpec AlbertFamily() {
  FamilySpec spec{.family = FAMILY_ALBERT, .display_name = "ALBERT"};
  spec.factorized_embeddings = true;
  spec.layer_groups = true;
  spec.classifier = {
      .hf_module = "classifier", .hf_dropout_key = "classifier_dropout_prob", .dropout = 0.1};
  spec.classifier_by_head[HEAD_SPAN] = {.hf_module = "qa_outputs", .dropout = 0};

  spec.presets = {
      {.name = "albert-base", .hidden_size = 768, .layers = 12, .attention_heads = 12},
      {.name = "albert-large", .hidden_size = 1024, .layers = 24, .attention_heads = 16},
      // Hugging Face's albert-xlarge has 16 attention heads, although some sources say 32.
      {.name = "albert-xlarge", .hidden_size = 2048, .layers = 24, .attention_heads = 16},
      {.name = "albert-xxlarge", .hidden_size = 4096, .layers = 12, .attention_heads = 64},
  };
  spec.preset_defaults.set_vocab_size(30000);
  spec.preset_defaults.set_embedding_size(128);
  spec.preset_defaults.set_sharing(SHARING_ALL);
  spec.preset_defaults.set_type_vocab_size(2);
  spec.preset_defaults.set_hidden_act(ACTIVATION_GELU_NEW);
  spec.preset_defaults.set_hidden_dropout_prob(0);
  spec.preset_defaults.set_attention_probs_dropout_prob(0);
  spec.objective.set_pair_task(PAIR_TASK_SOP);
  spec.objective.set_masking(MASKING_NGRAM);
  spec.finetuning = AlbertFinetuning();

  spec.hf.model_type = "albert";
  spec.hf.class_prefix = "Albert";
  spec.hf.config_keys = {
      {"vocab_size", "vocab_size"},
      {"embedding_size", "embedding_size"},
      {"hidden_size", "hidden_size"},
      {"intermediate_size", "intermediate_size"},
      {"num_hidden_layers", "num_hidden_layers"},
      {"num_attention_heads", "num_attention_heads"},
      {"num_hidden_groups", "num_hidden_groups"},
      {"inner_group_num", "inner_group_num"},
      {"max_position_embeddings", "max_position_embeddings"},
      {"type_vocab_size", "type_vocab_size"},
      {"hidden_act", "hidden_act"},
      {"hidden_dropout_prob", "hidden_dropout_prob"},
      {"attention_probs_dropout_prob", "attention_probs_dropout_prob"},
      {"layer_norm_eps", "layer_norm_eps"},
      {"initializer_range", "initializer_range"},
  };
  spec.hf.default_preset = "albert-xxlarge";
  spec.hf.base_prefix = "albert.";
  spec.hf.modules = {
      {"embeddings.word", "albert.embeddings.word_embeddings"},
      {"embeddings.position", "albert.embeddings.position_embeddings"},
      {"embeddings.type", "albert.embeddings.token_type_embeddings"},
      {"embeddings.norm", "albert.embeddings.LayerNorm"},
      {"embeddings.projection", "albert.encoder.embedding_hidden_mapping_in"},
      {"mlm.transform", "predictions.dense"},
      {"mlm.norm", "predictions.LayerNorm"},
      {"mlm.output", "predictions"},
      {"pair.pooler", "albert.pooler"},
      {"pair.output", "sop_classifier.classifier"},
  };
  spec.hf.block_prefix = "albert.encoder.albert_layer_groups.$0.albert_layers.$1.";
  spec.hf.block_modules = {
      {"attention.$0.query", "attention.query"},
      {"attention.$0.key", "attention.key"},
      {"attention.$0.value", "attention.value"},
      {"attention.$0.output", "attention.dense"},
      {"attention.$0.norm", "attention.LayerNorm"},
      {"ffn.$1.input", "ffn"},
      {"ffn.$1.output", "ffn_output"},
      {"ffn.$1.norm", "full_layer_layer_norm"},
  };
  spec.hf.tied_aliases = {
      {"embeddings.word.weight", "predictions.decoder.weight"},
      {"mlm.output.bias", "predictions.decoder.bias"},
  };
  spec.hf.encoder_prefixes = {"embeddings.", "encoder."};
  spec.hf.pretraining_prefixes = {"pooler.", "predictions.", "sop_classifier."};
  return spec;
}

}  // namespace drover
