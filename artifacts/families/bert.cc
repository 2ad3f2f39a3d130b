// BERT (Devlin et al., 2018). FamilySpec's defaults describe its architecture.
#include "artifacts/families/family.h"

namespace drover {

FamilySpec BertFamily() {
  FamilySpec spec{.family = FAMILY_BERT, .display_name = "BERT"};
  spec.classifier = {.hf_module = "classifier", .hf_dropout_key = "classifier_dropout"};
  spec.classifier_by_head[HEAD_SPAN] = {.hf_module = "qa_outputs", .dropout = 0};

  spec.presets = {
      {.name = "bert-base", .hidden_size = 768, .layers = 12, .attention_heads = 12},
      {.name = "bert-large", .hidden_size = 1024, .layers = 24, .attention_heads = 16},
      {.name = "minilm", .hidden_size = 384, .layers = 6, .attention_heads = 12},
  };
  spec.preset_defaults.set_vocab_size(30522);
  spec.preset_defaults.set_sharing(SHARING_NONE);
  spec.preset_defaults.set_type_vocab_size(2);
  spec.preset_defaults.set_hidden_act(ACTIVATION_GELU);
  spec.preset_defaults.set_hidden_dropout_prob(0.1);
  spec.preset_defaults.set_attention_probs_dropout_prob(0.1);
  spec.objective.set_pair_task(PAIR_TASK_NSP);
  spec.objective.set_masking(MASKING_TOKEN);

  spec.hf.model_type = "bert";
  spec.hf.class_prefix = "Bert";
  spec.hf.config_keys = {
      {"vocab_size", "vocab_size"},
      {"hidden_size", "hidden_size"},
      {"intermediate_size", "intermediate_size"},
      {"num_hidden_layers", "num_hidden_layers"},
      {"num_attention_heads", "num_attention_heads"},
      {"max_position_embeddings", "max_position_embeddings"},
      {"type_vocab_size", "type_vocab_size"},
      {"hidden_act", "hidden_act"},
      {"hidden_dropout_prob", "hidden_dropout_prob"},
      {"attention_probs_dropout_prob", "attention_probs_dropout_prob"},
      {"layer_norm_eps", "layer_norm_eps"},
      {"initializer_range", "initializer_range"},
  };
  spec.hf.default_preset = "bert-base";
  spec.hf.base_prefix = "bert.";
  spec.hf.modules = {
      {"embeddings.word", "bert.embeddings.word_embeddings"},
      {"embeddings.position", "bert.embeddings.position_embeddings"},
      {"embeddings.type", "bert.embeddings.token_type_embeddings"},
      {"embeddings.norm", "bert.embeddings.LayerNorm"},
      {"mlm.transform", "cls.predictions.transform.dense"},
      {"mlm.norm", "cls.predictions.transform.LayerNorm"},
      {"mlm.output", "cls.predictions"},
      {"pair.pooler", "bert.pooler.dense"},
      {"pair.output", "cls.seq_relationship"},
  };
  spec.hf.block_prefix = "bert.encoder.layer.$0.";
  spec.hf.block_modules = {
      {"attention.$0.query", "attention.self.query"},
      {"attention.$0.key", "attention.self.key"},
      {"attention.$0.value", "attention.self.value"},
      {"attention.$0.output", "attention.output.dense"},
      {"attention.$0.norm", "attention.output.LayerNorm"},
      {"ffn.$1.input", "intermediate.dense"},
      {"ffn.$1.output", "output.dense"},
      {"ffn.$1.norm", "output.LayerNorm"},
  };
  spec.hf.tied_aliases = {
      {"embeddings.word.weight", "cls.predictions.decoder.weight"},
      {"mlm.output.bias", "cls.predictions.decoder.bias"},
  };
  // NVIDIA's BERT has this name for a linear layer that is fused with its activation.
  spec.hf.other_spellings = {{".dense_act.", ".dense."}};
  spec.hf.encoder_prefixes = {"embeddings.", "encoder."};
  spec.hf.pretraining_prefixes = {"pooler.", "cls."};
  return spec;
}

}  // namespace drover
