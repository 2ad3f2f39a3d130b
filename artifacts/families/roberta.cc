// RoBERTa (Liu et al., 2019), and XLM-R and CamemBERT, which share its architecture: BERT's blocks,
// with positions that count from after the padding id, and no sentence-pair task.
#include "artifacts/families/family.h"

namespace drover {
namespace {

// The RoBERTa paper's settings. For GLUE it searches, and these are the middle of its ranges.
SettingsByTask RobertaFinetuning() {
  SettingsByTask settings;
  for (const char* task : {"cola", "sst2", "mrpc", "stsb", "qqp", "mnli", "qnli", "rte", "wnli"}) {
    settings[task] = {.epochs = 10, .warmup_ratio = 0.06};
  }
  for (const char* task : {"squad", "squad2"}) {
    settings[task] = {.learning_rate = 1.5e-5, .batch = 48, .epochs = 2, .warmup_ratio = 0.06};
  }
  settings["race"] = {.learning_rate = 1e-5, .batch = 16, .epochs = 4, .warmup_ratio = 0.06};
  return settings;
}

}  // namespace

FamilySpec RobertaFamily() {
  FamilySpec spec{.family = FAMILY_ROBERTA, .display_name = "RoBERTa"};
  spec.positions = PositionType::kLearnedAfterPadding;
  spec.pair_head = false;
  spec.head_activation = ACTIVATION_GELU;
  spec.classifier = {.hf_module = "classifier.out_proj",
                     .hf_dropout_key = "classifier_dropout",
                     .hf_pooler_module = "classifier.dense",
                     .drops_pooler_input = true};
  spec.classifier_by_head[HEAD_SPAN] = {.hf_module = "qa_outputs", .dropout = 0};
  spec.classifier_by_head[HEAD_CHOICE] = {.hf_module = "classifier"};
  spec.classifier_by_head[HEAD_TOKENS] = {.hf_module = "classifier",
                                          .hf_dropout_key = "classifier_dropout"};

  spec.presets = {
      {.name = "roberta-base", .hidden_size = 768, .layers = 12, .attention_heads = 12},
      {.name = "roberta-large", .hidden_size = 1024, .layers = 24, .attention_heads = 16},
      {.name = "distilroberta", .hidden_size = 768, .layers = 6, .attention_heads = 12},
  };
  spec.preset_defaults.set_vocab_size(50265);
  spec.preset_defaults.set_sharing(SHARING_NONE);
  spec.preset_defaults.set_max_position_embeddings(514);
  spec.preset_defaults.set_position_offset(2);
  spec.preset_defaults.set_type_vocab_size(1);
  spec.preset_defaults.set_hidden_act(ACTIVATION_GELU);
  spec.preset_defaults.set_hidden_dropout_prob(0.1);
  spec.preset_defaults.set_attention_probs_dropout_prob(0.1);
  spec.preset_defaults.set_layer_norm_eps(1e-5);
  spec.objective.set_pair_task(PAIR_TASK_NONE);
  spec.objective.set_masking(MASKING_TOKEN);
  spec.objective.set_cross_documents(true);
  spec.finetuning = RobertaFinetuning();

  const HfFormat bert = BertFamily().hf;
  spec.hf.model_type = "roberta";
  spec.hf.class_prefix = "Roberta";
  spec.hf.config_keys = bert.config_keys;
  spec.hf.default_preset = "roberta-base";
  spec.hf.other_defaults.set_max_position_embeddings(512);
  spec.hf.other_defaults.set_type_vocab_size(2);
  spec.hf.other_defaults.set_layer_norm_eps(1e-12);
  spec.hf.cls_id_keys = {"bos_token_id"};
  spec.hf.sep_id_keys = {"eos_token_id"};
  spec.hf.base_prefix = "roberta.";
  spec.hf.modules = {
      {"embeddings.word", "roberta.embeddings.word_embeddings"},
      {"embeddings.position", "roberta.embeddings.position_embeddings"},
      {"embeddings.type", "roberta.embeddings.token_type_embeddings"},
      {"embeddings.norm", "roberta.embeddings.LayerNorm"},
      {"mlm.transform", "lm_head.dense"},
      {"mlm.norm", "lm_head.layer_norm"},
      {"mlm.output", "lm_head"},
      {"pair.pooler", "roberta.pooler.dense"},
  };
  spec.hf.block_prefix = "roberta.encoder.layer.$0.";
  spec.hf.block_modules = bert.block_modules;
  spec.hf.tied_aliases = {
      {"embeddings.word.weight", "lm_head.decoder.weight"},
      {"mlm.output.bias", "lm_head.decoder.bias"},
  };
  spec.hf.encoder_prefixes = bert.encoder_prefixes;
  spec.hf.pretraining_prefixes = {"pooler.", "lm_head."};
  return spec;
}

FamilySpec XlmRobertaFamily() {
  FamilySpec spec = RobertaFamily();
  spec.family = FAMILY_XLM_ROBERTA;
  spec.display_name = "XLM-R";
  spec.presets = {
      {.name = "xlm-roberta-base", .hidden_size = 768, .layers = 12, .attention_heads = 12},
      {.name = "xlm-roberta-large", .hidden_size = 1024, .layers = 24, .attention_heads = 16},
  };
  spec.preset_defaults.set_vocab_size(250002);
  spec.hf.model_type = "xlm-roberta";
  spec.hf.class_prefix = "XLMRoberta";
  spec.hf.default_preset = "xlm-roberta-base";
  spec.hf.other_defaults.set_vocab_size(30522);
  return spec;
}

FamilySpec CamembertFamily() {
  FamilySpec spec = RobertaFamily();
  spec.family = FAMILY_CAMEMBERT;
  spec.display_name = "CamemBERT";
  spec.presets = {
      {.name = "camembert-base", .hidden_size = 768, .layers = 12, .attention_heads = 12},
  };
  spec.preset_defaults.set_vocab_size(32005);
  spec.objective.set_masking(MASKING_WHOLE_WORD);
  spec.objective.clear_cross_documents();
  spec.hf.model_type = "camembert";
  spec.hf.class_prefix = "Camembert";
  spec.hf.default_preset = "camembert-base";
  spec.hf.other_defaults.set_vocab_size(30522);
  return spec;
}

}  // namespace drover
