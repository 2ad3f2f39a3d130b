#include "cli/job/job_rules.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/block_spec.h"
#include "artifacts/families/family.h"
#include "artifacts/student.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/heads.h"

namespace drover {
namespace {

using absl::StrCat;
using absl::StrFormat;

constexpr const char* kNeedsWsd = "has no effect unless schedule.style is wsd. Change one.";

// The outcome of checking one rule. If it is `broken`, the error is `key` followed by `problem`.
struct Rule {
  bool broken;
  std::string key;
  std::string problem;
};

// Names the families in which `property` equals `value`, such as "BERT and ALBERT".
std::string FamiliesWhere(bool FamilySpec::* property, bool value) {
  std::vector<std::string_view> names;
  for (const FamilySpec& family : AllFamilies()) {
    if (family.*property == value) names.push_back(family.display_name);
  }
  return absl::StrJoin(names, " and ");
}

// Most of these rules ensure that any model that trains can also be exported to Transformers.
std::vector<Rule> ModelRules(const ModelConfig& model) {
  const FamilySpec& family = FamilyOf(model);
  const double required_eps = family.fixed_layer_norm_eps.value_or(model.layer_norm_eps());
  return {
      {model.hidden_size() % model.num_attention_heads() != 0, "model.num_attention_heads",
       StrFormat("is %d, but must divide hidden_size, which is %d", model.num_attention_heads(),
                 model.hidden_size())},
      {model.num_hidden_layers() % model.num_hidden_groups() != 0, "model.num_hidden_groups",
       StrFormat("is %d, but must divide num_hidden_layers, which is %d", model.num_hidden_groups(),
                 model.num_hidden_layers())},
      {model.num_hidden_groups() > 1 && model.sharing() == SHARING_NONE, "model.num_hidden_groups",
       "has no effect without sharing. Remove it, or set model.sharing."},
      {!family.factorized_embeddings && model.embedding_size() != model.hidden_size(),
       "model.embedding_size",
       StrFormat(
           "can differ from hidden_size only in %s. Use an albert preset, with `sharing: none`.",
           FamiliesWhere(&FamilySpec::factorized_embeddings, true))},
      {!family.layer_groups && model.inner_group_num() > 1, "model.inner_group_num",
       StrFormat("can be above 1 only in %s. Use an albert preset.",
                 FamiliesWhere(&FamilySpec::layer_groups, true))},
      {family.token_types != (model.type_vocab_size() > 0), "model.type_vocab_size",
       StrFormat("must be %s in %s", family.token_types ? "at least 1" : "0", family.display_name)},
      {model.layer_norm_eps() != required_eps, "model.layer_norm_eps",
       StrFormat("is fixed at %g in %s", required_eps, family.display_name)},
      {model.pair_head() && HasTaskHead(model), "objective.pair_task",
       "must be none in fine-tuning. Remove it."},
      {model.has_classifier_dropout_prob() && !HasClassifier(model),
       "model.classifier_dropout_prob",
       HasTaskHead(model) ? "has no effect on embeddings. Remove it."
                          : "has no effect outside fine-tuning. Remove it."},
      {model.has_sentence_embedding() && !HasEmbeddingHead(model), "model.sentence_embedding",
       "has no effect without --task embed. Remove it."},
      {model.sentence_embedding().projection_tanh() &&
           model.sentence_embedding().projection_size() == 0,
       "model.sentence_embedding.projection_tanh", "needs a projection_size. Change one."},
      {model.pair_head() && model.type_vocab_size() < 2, "objective.pair_task",
       "needs two token types, which this model lacks. Set it to none."},
      {model.pair_head() && !family.pair_head, "objective.pair_task",
       StrFormat("needs a sentence-pair head, which %s lacks. Set it to none.",
                 family.display_name)},
  };
}

// The rules on the keys that only a family with pre-norm blocks has, or cannot have.
std::vector<Rule> BlockRules(const ModelConfig& model) {
  const FamilySpec& family = FamilyOf(model);
  const bool pre_norm = family.block == BlockType::kPreNorm;
  std::vector<Rule> rules = {
      {pre_norm && model.sharing() != SHARING_NONE, "model.sharing",
       StrFormat("must be none in %s", family.display_name)},
      {pre_norm && model.hidden_size() / model.num_attention_heads() % 2 != 0,
       "model.num_attention_heads",
       StrFormat("gives heads of size %d, but rotary positions need an even size",
                 model.hidden_size() / model.num_attention_heads())},
      {pre_norm && !model.attention_output_dropout(), "model.attention_output_dropout",
       StrFormat("cannot be false in %s. Remove it.", family.display_name)},
  };
  for (const char* name : {"local_attention", "global_attn_every_n_layers", "global_rope_theta",
                           "local_rope_theta", "mlp_dropout_prob", "classifier_pooling"}) {
    const auto& field = *ModelConfig::descriptor()->FindFieldByName(name);
    const bool given = ModelConfig::GetReflection()->HasField(model, &field);
    rules.push_back({given != pre_norm, StrCat("model.", name),
                     given ? StrFormat("has no effect in %s. Remove it.", family.display_name)
                           : "is missing. Use a modernbert preset."});
  }
  return rules;
}

std::vector<Rule> DistillRules(const Job& job) {
  const DistillConfig& distill = job.distill();
  const ModelConfig& student = job.model();
  const ModelConfig& teacher = distill.teacher_model();
  const bool layers = !distill.layers().empty();
  const bool task = HasTaskHead(student);
  const char* const no_effect = "has no effect in fine-tuning. Remove it.";
  const bool relations = distill.relation_weight() > 0;
  const char* const no_relations = "has no effect without distill.relation_weight. Remove it.";
  return {
      {student.pair_head(), "objective.pair_task", "must be none in distillation. Remove it."},
      {distill.kl_weight() + distill.mlm_weight() + distill.cosine_weight() +
               distill.relation_weight() + distill.task_weight() ==
           0,
       "distill.kl_weight", "is 0, as are the other weights. Raise one."},
      {!task && distill.task_weight() > 0, "distill.task_weight",
       "has no effect outside fine-tuning. Remove it."},
      {task && distill.mlm_weight() > 0, "distill.mlm_weight", no_effect},
      {task && distill.cosine_weight() > 0, "distill.cosine_weight", no_effect},
      {task && relations, "distill.relation_weight", no_effect},
      {!relations && distill.has_relation_layer(), "distill.relation_layer", no_relations},
      {!relations && distill.has_relation_heads(), "distill.relation_heads", no_relations},
      {distill.relation_layer() >= teacher.num_hidden_layers(), "distill.relation_layer",
       StrFormat("must name one of the teacher's layers, which are 0 to %d",
                 teacher.num_hidden_layers() - 1)},
      {relations &&
           std::gcd(student.hidden_size(), teacher.hidden_size()) % distill.relation_heads() != 0,
       "distill.relation_heads",
       StrFormat("must divide the hidden sizes of the student (%d) and the teacher (%d). Remove it "
                 "to get %d.",
                 student.hidden_size(), teacher.hidden_size(),
                 DefaultRelationHeads(student, teacher))},
      {!HaveSameOutputs(student, teacher), "distill.teacher",
       "has other outputs than the data's, or has them in another order. Fine-tune it on the same "
       "task."},
      {HasEmbeddingHead(student) && TaskOutputs(student) != TaskOutputs(teacher),
       "model.sentence_embedding.projection_size",
       StrFormat("must give the %d dimensions of the teacher's embeddings. Remove it.",
                 TaskOutputs(teacher))},
      {distill.copy_weights() && student.has_from(), "distill.copy_weights",
       "and model.from both give the first weights. Remove one."},
      {layers && !distill.copy_weights(), "distill.layers",
       "has no effect with model.from or without copy_weights. Remove it."},
      {layers && !CanInheritBlocks(student, teacher), "distill.layers",
       StrFormat("needs a student with the teacher's type of block and inner_group_num (%d), and "
                 "at most its "
                 "num_attention_heads (%d), head size (%d) and intermediate_size (%d). In "
                 "ModernBERT the head sizes must be equal. Remove it, "
                 "or give the override distill.layers=[].",
                 teacher.inner_group_num(), teacher.num_attention_heads(),
                 teacher.hidden_size() / teacher.num_attention_heads(),
                 teacher.intermediate_size())},
      {layers && distill.layers_size() != student.num_hidden_layers(), "distill.layers",
       StrFormat("has %d entries, but needs one for each of the student's %d layers",
                 distill.layers_size(), student.num_hidden_layers())},
      {layers && std::ranges::max(distill.layers()) >= teacher.num_hidden_layers(),
       "distill.layers",
       StrFormat("must name the teacher's layers, which are 0 to %d",
                 teacher.num_hidden_layers() - 1)},
  };
}

std::vector<Rule> GrowthRules(const Job& job, int index) {
  const ModelConfig& model = job.model();
  const std::string key = StrCat("phases.", index, ".num_hidden_layers");
  const int layers = LayersOf(job, job.phases(index));
  const int all = model.num_hidden_layers();
  return {
      {layers > all, key,
       StrFormat(
           "is %d, but the model has only %d layers. Lower it, or raise model.num_hidden_layers.",
           layers, all)},
      {index > 0 && layers < LayersOf(job, job.phases(index - 1)), key,
       StrFormat(
           "is %d, but a model only grows. Raise it, or give the phase before it fewer layers.",
           layers)},
      {layers < all && (model.has_from() || job.has_distill()), key,
       "is only for pretraining from random weights, without a teacher. Remove it."},
      {layers < all && model.num_hidden_groups() > 1, key,
       "needs a model.num_hidden_groups of 1. Remove one."},
  };
}

std::vector<Rule> PhaseRules(const Job& job, int index, const Dataset* data) {
  const Phase& phase = job.phases(index);
  const std::string prefix = StrCat("phases.", index, ".");
  const bool one_schedule = job.schedule().has_learning_rate();
  const int positions = MaxLength(job.model());
  const int teacher_positions = MaxLength(job.distill().teacher_model());
  const int task_length = data == nullptr ? 0 : data->manifest().task().length();
  const char* const conflict =
      "conflicts with schedule.learning_rate, which spans all phases. Remove one.";
  return {
      {phase.has_data() && HasTaskHead(job.model()), prefix + "data",
       "is not for fine-tuning. Remove it."},
      {phase.has_mask_probability() && HasTaskHead(job.model()), prefix + "mask_probability",
       "is not for fine-tuning. Remove it."},
      {!phase.has_steps(), prefix + "steps", "is missing"},
      {!phase.has_length(), prefix + "length", "is missing"},
      {!phase.has_global_batch(), prefix + "global_batch", "is missing"},
      {!one_schedule && !phase.has_learning_rate(), prefix + "learning_rate",
       "is missing. Give each phase its own, or give schedule.learning_rate for all."},
      {one_schedule && phase.has_learning_rate(), prefix + "learning_rate", conflict},
      {one_schedule && phase.has_warmup_steps(), prefix + "warmup_steps", conflict},
      {one_schedule && phase.has_decay_steps(), prefix + "decay_steps", conflict},
      {phase.has_decay_steps() && job.schedule().style() != SCHEDULE_STYLE_WSD,
       prefix + "decay_steps", kNeedsWsd},
      {phase.length() > positions, prefix + "length",
       StrFormat("is %d, but the model has only %d positions. Lower it, or raise "
                 "model.max_position_embeddings to %d in a new run, whose model.from may be an "
                 "earlier one.",
                 phase.length(), positions, phase.length() + job.model().position_offset())},
      {task_length > 0 && phase.length() != task_length, prefix + "length",
       StrFormat("is %d, but the task's examples were made for %d. Restore it.", phase.length(),
                 task_length)},
      {job.has_distill() && phase.length() > teacher_positions, prefix + "length",
       StrFormat("is %d, but the teacher has only %d positions. Lower it.", phase.length(),
                 teacher_positions)},
  };
}

std::vector<Rule> JobRules(const Job& job, const Dataset* data) {
  return {
      {job.phases().empty(), "phases",
       "is missing. Add: phases: [{steps: 1000, length: 128, global_batch: 256, learning_rate: "
       "0.001}]"},
      {job.schedule().has_warmup_steps() && !job.schedule().has_learning_rate(),
       "schedule.warmup_steps", "needs schedule.learning_rate. Add that, or move it into a phase."},
      {job.schedule().has_decay_steps() && !job.schedule().has_learning_rate(),
       "schedule.decay_steps", "needs schedule.learning_rate. Add that, or move it into a phase."},
      {job.schedule().has_decay_steps() && job.schedule().style() != SCHEDULE_STYLE_WSD,
       "schedule.decay_steps", kNeedsWsd},
      {job.objective().pair_task() == PAIR_TASK_NSP && data != nullptr &&
           data->info(Split::kTrain).documents() < 2,
       "objective.pair_task",
       "is nsp, which needs two documents, but the data has one. Use sop, or put blank lines "
       "between documents and prepare the text again."},
      {job.optimizer().name() != OPTIMIZER_NAME_MUON &&
           job.optimizer().momentum() != OptimizerConfig().momentum(),
       "optimizer.momentum", "is only for Muon. Set optimizer.beta1 instead."},
      {job.objective().cross_documents() && job.objective().pair_task() != PAIR_TASK_NONE,
       "objective.cross_documents", "needs objective.pair_task to be none. Change one."},
      {job.model().bridge_size() != BridgeSize(job), "model.bridge_size",
       "follows distill.teacher. Remove it."},
      {job.has_trace() && job.trace().steps().empty(), "trace.steps",
       "is missing. List the steps to trace, such as [10, 11]."},
      {job.kernels() == KERNELS_EMULATED && job.device() == DEVICE_CUDA, "kernels",
       "is emulated, which runs the GPU's kernels on a CPU. Remove it, or set device=cpu."},
  };
}

// `section` is "data" or "phases.N.data", and `source` its contents.
template <typename Source>
std::vector<Rule> SourceRules(const std::string& section, const Source& source) {
  const auto has_weight = [](const MixedData& part) { return part.weight() != 1; };
  const auto lacks_path = [](const MixedData& part) { return part.path().empty(); };
  return {
      {!source.mix().empty() && !source.path().empty(), section + ".mix",
       StrFormat("and %s.path exclude each other. Remove one, or set it to null.", section)},
      {section != "data" && source.mix().empty() && source.path().empty(), section,
       "needs a path or a mix"},
      {std::ranges::any_of(source.mix(), lacks_path), section + ".mix",
       "has an entry without a path"},
      {source.has_temperature() && std::ranges::any_of(source.mix(), has_weight),
       section + ".temperature", "sets the mix's weights, which are given too. Remove one."},
      {section != "data" && source.has_temperature() && source.mix().empty(),
       section + ".temperature", "has no effect without a mix. Remove it."},
  };
}

// Returns what is wrong with the entry `name` of model.freeze, or "".
std::string FreezeProblem(const ModelConfig& model, const std::string& name) {
  if (name == "embeddings") return "";
  int layer = 0;
  if (!absl::SimpleAtoi(name, &layer) || name != std::to_string(layer) || layer < 0 ||
      layer >= model.num_hidden_layers()) {
    return StrFormat("has '%s', but takes only `embeddings` and the layers 0 to %d", name,
                     model.num_hidden_layers() - 1);
  }
  const std::vector<BlockUse> uses = BlockSchedule(model);
  const BlockUse own = uses[static_cast<size_t>(layer) * model.inner_group_num()];
  for (int other = 0; other < model.num_hidden_layers(); ++other) {
    const BlockUse use = uses[static_cast<size_t>(other) * model.inner_group_num()];
    if ((use.attention == own.attention || use.ffn == own.ffn) && !IsLayerFrozen(model, other)) {
      return StrFormat(
          "has layer %d, which shares weights with layer %d. List all such layers, or none.", layer,
          other);
    }
  }
  return "";
}

std::vector<Rule> FreezeRules(const Job& job) {
  const ModelConfig& model = job.model();
  std::vector<Rule> rules = {
      {!model.freeze().empty() && !model.has_from() &&
           !(job.has_distill() && job.distill().copy_weights()),
       "model.freeze",
       "needs trained weights from the run's start. Give model.from in a new run, or remove it."}};
  for (const std::string& name : model.freeze()) {
    const std::string problem = FreezeProblem(model, name);
    rules.push_back({!problem.empty(), "model.freeze", problem});
  }
  return rules;
}

// The job must have a phase.
std::vector<Rule> EvaluationRules(const Job& job) {
  const EvaluationConfig& config = job.evaluation();
  const bool task = HasTaskHead(job.model());
  int positions = MaxLength(job.model());
  if (job.has_distill()) positions = std::min(positions, MaxLength(job.distill().teacher_model()));
  const char* const no_effect = "is not for fine-tuning. Remove it.";
  std::vector<Rule> rules = {
      {task && config.has_length(), "evaluation.length", no_effect},
      {task && !config.data().empty(), "evaluation.data", no_effect},
      {task && !config.tasks().empty(), "evaluation.tasks", no_effect},
      {config.length() > positions, "evaluation.length",
       StrFormat("is %d, but there are only %d positions. Lower it.", config.length(), positions)},
      {!config.data().empty() && config.examples() == 0, "evaluation.data",
       "has no effect while evaluation.examples is 0. Remove one."},
  };
  for (const NamedTask& entry : config.tasks()) {
    const std::string key = "evaluation.tasks." + entry.name();
    rules.push_back({std::ranges::count(config.data(), entry.name(), &NamedPath::name) > 0, key,
                     "has the name of a set in evaluation.data. Rename one."});
    rules.push_back({entry.value().task().empty(), key + ".task", "is missing"});
    rules.push_back({entry.value().train().empty(), key + ".train", "is missing"});
    rules.push_back({entry.value().dev().empty(), key + ".dev", "is missing"});
  }
  return rules;
}

// The rules on the keys that only fine-tuning has.
std::vector<Rule> FinetuningRules(const Job& job) {
  const ModelConfig& model = job.model();
  const auto& all_scores = SpecOf(model.head()).scores;
  const std::span scores(all_scores.begin(), std::ranges::find(all_scores, ""));
  const EvaluationConfig& evaluation = job.evaluation();
  const int weights = job.objective().class_weights_size();
  return {
      {evaluation.has_keep_best() && !HasTaskHead(model), "evaluation.keep_best",
       "has no effect outside fine-tuning. Remove it."},
      {evaluation.has_keep_best() && std::ranges::count(scores, evaluation.keep_best()) == 0,
       "evaluation.keep_best",
       StrFormat("is '%s', but must be one of: %s", evaluation.keep_best(),
                 absl::StrJoin(scores, ", "))},
      {weights > 0 && model.labels().empty(), "objective.class_weights",
       "needs a task of classes or tags. Remove it."},
      {weights > 0 && weights != model.labels_size(), "objective.class_weights",
       StrFormat("has %d numbers, but needs one for each of the %d classes: %s", weights,
                 model.labels_size(), ShortList({model.labels().begin(), model.labels().end()}))},
  };
}

absl::Status Enforce(const JobFile& file, const std::vector<Rule>& rules) {
  for (const Rule& rule : rules) {
    if (rule.broken) return file.Error(rule.key, rule.problem);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDataRules(const JobFile& file) {
  const Job& job = file.job;
  RETURN_IF_ERROR(Enforce(file, SourceRules("data", job.data())));
  bool has_mix = !job.data().mix().empty();
  for (int i = 0; i < job.phases_size(); ++i) {
    if (!job.phases(i).has_data()) continue;
    RETURN_IF_ERROR(
        Enforce(file, SourceRules(StrCat("phases.", i, ".data"), job.phases(i).data())));
    has_mix |= !job.phases(i).data().mix().empty();
  }
  return Enforce(file, {{job.data().has_temperature() && !has_mix, "data.temperature",
                         "has no effect without a mix. Remove it."}});
}

absl::Status CheckJobRules(const JobFile& file, const Dataset* data) {
  RETURN_IF_ERROR(Enforce(file, ModelRules(file.job.model())));
  RETURN_IF_ERROR(Enforce(file, BlockRules(file.job.model())));
  RETURN_IF_ERROR(Enforce(file, FreezeRules(file.job)));
  RETURN_IF_ERROR(Enforce(file, JobRules(file.job, data)));
  if (file.job.has_distill()) RETURN_IF_ERROR(Enforce(file, DistillRules(file.job)));
  for (int i = 0; i < file.job.phases_size(); ++i) {
    RETURN_IF_ERROR(Enforce(file, PhaseRules(file.job, i, data)));
    RETURN_IF_ERROR(Enforce(file, GrowthRules(file.job, i)));
  }
  RETURN_IF_ERROR(Enforce(file, FinetuningRules(file.job)));
  return Enforce(file, EvaluationRules(file.job));
}

}  // namespace drover
