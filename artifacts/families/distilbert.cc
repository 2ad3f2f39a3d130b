// DistilBERT (Sanh et al., 2019): BERT's blocks, without token types or a sentence-pair task.
#include "artifacts/families/family.h"

namespace drover {

FamilySpec DistilBertFamily() {
  FamilySpec spec{.family = FAMILY_DISTILBERT, .display_name = "DistilBERT"};
  spec.token_types = false;
  spec.pair_head = false;
  spec.attention_output_dropout = false;
  spec.fixed_layer_norm_eps = 1e-12;
  spec.pooler_activation = PoolerActivation::kRelu;
  spec.classifier = {.hf_module = "classifier",
                     .hf_dropout_key = "seq_classif_dropout",
                     .dropout = 0.2,
                     .hf_pooler_module = "pre_classifier"};
  spec.classifier_by_head[HEAD_SPAN] = {
      .hf_module = "qa_outputs", .hf_dropout_key = "qa_dropout", .dropout = 0.1};
  spec.classifier_by_head[HEAD_TOKENS] = {.hf_module = "classifier"};

  spec.presets = {
      {.name = "distilbert", .hidden_size = 768, .layers = 6, .attention_heads = 12},
  };
  spec.preset_defaults.set_vocab_size(30522);
  spec.preset_defaults.set_sharing(SHARING_NONE);
  spec.preset_defaults.set_type_vocab_size(0);
  spec.preset_defaults.set_hidden_act(ACTIVATION_GELU);
  spec.preset_defaults.set_hidden_dropout_prob(0.1);
  spec.preset_defaults.set_attention_probs_dropout_prob(0.1);
  spec.objective.set_pair_task(PAIR_TASK_NONE);
  spec.objective.set_masking(MASKING_TOKEN);

  spec.hf.model_type = "distilbert";
  spec.hf.class_prefix = "DistilBert";
  spec.hf.config_keys = {
      {"vocab_size", "vocab_size"},
      {"hidden_size", "dim"},
      {"intermediate_size", "hidden_dim"},
      {"num_hidden_layers", "n_layers"},
      {"num_attention_heads", "n_heads"},
      {"max_position_embeddings", "max_position_embeddings"},
      {"hidden_act", "activation"},
      {"hidden_dropout_prob", "dropout"},
      {"attention_probs_dropout_prob", "attention_dropout"},
      {"initializer_range", "initializer_range"},
  };
  spec.hf.config_aliases = {
      {"hidden_size", "hidden_size"},
      {"num_hidden_layers", "num_hidden_layers"},
      {"num_attention_heads", "num_attention_heads"},
  };
  spec.hf.default_preset = "distilbert";
  spec.hf.base_prefix = "distilbert.";
  spec.hf.modules = {
      {"embeddings.word", "distilbert.embeddings.word_embeddings"},
      {"embeddings.position", "distilbert.embeddings.position_embeddings"},
      {"embeddings.norm", "distilbert.embeddings.LayerNorm"},
      {"mlm.transform", "vocab_transform"},
      {"mlm.norm", "vocab_layer_norm"},
      {"mlm.output", "vocab_projector"},
  };
  spec.hf.block_prefix = "distilbert.transformer.layer.$0.";
  spec.hf.block_modules = {
      {"attention.$0.query", "attention.q_lin"},
      {"attention.$0.key", "attention.k_lin"},
      {"attention.$0.value", "attention.v_lin"},
      {"attention.$0.output", "attention.out_lin"},
      {"attention.$0.norm", "sa_layer_norm"},
      {"ffn.$1.input", "ffn.lin1"},
      {"ffn.$1.output", "ffn.lin2"},
      {"ffn.$1.norm", "output_layer_norm"},
  };
  spec.hf.tied_aliases = {
      {"embeddings.word.weight", "vocab_projector.weight"},
  };
  spec.hf.encoder_prefixes = {"embeddings.", "transformer."};
  spec.hf.pretraining_prefixes = {"vocab_"};
  return spec;
}

}  // namespace drover
