#include "cli/resolve_job.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/presets.h"
#include "artifacts/stored_model.h"
#include "cluster/launch/installation.h"
#include "common/job_values.h"
#include "coordinator/resume.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

using absl::StrCat;
using absl::StrFormat;

absl::StatusOr<ModelConfig> PresetOf(const JobFile& file) {
  const ModelConfig& given = file.job.model();
  std::optional<ModelConfig> preset = FindPreset(given.preset());
  if (preset) return *std::move(preset);
  return file.Error("model.preset",
                    StrFormat("is %s, but must be one of: %s. Or give model.from.",
                              given.has_preset() ? StrCat("'", given.preset(), "'") : "missing",
                              absl::StrJoin(PresetNames(), ", ")));
}

absl::StatusOr<ModelConfig> SourceOf(const JobFile& file, const Dataset* data, const RunDir* run) {
  const ModelConfig& given = file.job.model();
  if (given.has_preset()) return file.Error("model.from", "and model.preset exclude each other");
  if (run != nullptr && HasPinnedSource(file, *run)) {
    ASSIGN_OR_RETURN(const JobFile earlier, LoadJob(run->job(), {}));
    if (earlier.job.model().from() == Absolute(given.from())) return earlier.job.model();
    return file.Error(
        "model.from",
        "is not what this run started from. Restore it, or train in a new --run-dir.");
  }
  const absl::StatusOr<StoredModel> source = StoredModel::Open(given.from());
  if (!source.ok())
    return file.Error("model.from", StrCat("is unusable: ", source.status().message()));
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(source->tokenizer_folder()));
  if (data != nullptr && (tokenizer->fingerprint() != data->tokenizer().fingerprint() ||
                          source->config().vocab_size() != data->tokenizer().vocabulary().size())) {
    return file.Error("model.from",
                      StrFormat("has a vocabulary that does not match that of %s. Prepare "
                                "the text again with --tokenizer %s.",
                                data->folder().string(), given.from()));
  }

  ModelConfig config = source->config();
  config.clear_preset();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  ModelConfig::GetReflection()->ListFields(given, &fields);
  for (const auto* field : fields) {
    const std::string_view name = field->name();
    if (name == "from" || name == "pair_head" || name.ends_with("dropout_prob")) continue;
    if (FormatValue(given, *field) == FormatValue(config, *field)) continue;
    return file.Error(StrCat("model.", name),
                      StrFormat("is %s in model.from, and cannot change. Remove it.",
                                FormatValue(config, *field)));
  }
  return config;
}

absl::Status ResolveModel(JobFile& file, const Dataset* data, const RunDir* run) {
  const ModelConfig given = file.job.model();
  ASSIGN_OR_RETURN(ModelConfig model,
                   given.has_from() ? SourceOf(file, data, run) : PresetOf(file));
  model.MergeFrom(given);
  if (given.has_from()) model.set_from(Absolute(given.from()));
  if (model.family() != FAMILY_ALBERT && !given.has_embedding_size()) {
    model.set_embedding_size(model.hidden_size());
  }

  if (data != nullptr) model.set_vocab_size(data->tokenizer().vocabulary().size());
  if (given.has_vocab_size() && given.vocab_size() != model.vocab_size()) {
    return file.Error(
        "model.vocab_size",
        StrFormat("is %d, which does not match the data's vocabulary of %d. Remove it.",
                  given.vocab_size(), model.vocab_size()));
  }
  ObjectiveConfig objective = PublishedObjective(model.family());
  objective.MergeFrom(file.job.objective());
  model.set_pair_head(objective.pair_task() != PAIR_TASK_NONE);
  if (given.has_pair_head() && given.pair_head() != model.pair_head()) {
    return file.Error("model.pair_head", "follows objective.pair_task. Remove it.");
  }
  *file.job.mutable_objective() = std::move(objective);
  *file.job.mutable_model() = std::move(model);
  return absl::OkStatus();
}

// A rule that `key` must keep.
struct Rule {
  bool broken;
  std::string key;
  std::string problem;
};

// Most are there so that whatever trains can also be exported.
std::vector<Rule> ModelRules(const ModelConfig& model) {
  const bool albert = model.family() == FAMILY_ALBERT;
  const bool distilbert = model.family() == FAMILY_DISTILBERT;
  return {
      {model.hidden_size() % model.num_attention_heads() != 0, "model.num_attention_heads",
       StrFormat("is %d, but must divide hidden_size, which is %d", model.num_attention_heads(),
                 model.hidden_size())},
      {model.num_hidden_layers() % model.num_hidden_groups() != 0, "model.num_hidden_groups",
       StrFormat("is %d, but must divide num_hidden_layers, which is %d", model.num_hidden_groups(),
                 model.num_hidden_layers())},
      {model.num_hidden_groups() > 1 && model.sharing() == SHARING_NONE, "model.num_hidden_groups",
       "has no effect without sharing. Remove it, or set model.sharing."},
      {!albert && model.embedding_size() != model.hidden_size(), "model.embedding_size",
       "can differ from hidden_size only in ALBERT. Use an albert preset, with `sharing: none`."},
      {!albert && model.inner_group_num() > 1, "model.inner_group_num",
       "can be above 1 only in ALBERT. Use an albert preset."},
      {distilbert != (model.type_vocab_size() == 0), "model.type_vocab_size",
       "must be 0 in DistilBERT, and at least 1 in BERT and ALBERT"},
      {distilbert && model.layer_norm_eps() != 1e-12, "model.layer_norm_eps",
       "is fixed at 1e-12 in DistilBERT"},
      {model.pair_head() && model.type_vocab_size() < 2, "objective.pair_task",
       "needs two token types, which this model lacks. Set it to none."},
  };
}

std::vector<Rule> PhaseRules(const Job& job, int index) {
  const Phase& phase = job.phases(index);
  const std::string prefix = StrCat("phases.", index, ".");
  const bool common = job.schedule().has_learning_rate();
  const int positions = job.model().max_position_embeddings();
  const char* const conflict =
      "conflicts with schedule.learning_rate, which spans all phases. Remove one.";
  return {
      {!phase.has_steps(), prefix + "steps", "is missing"},
      {!phase.has_length(), prefix + "length", "is missing"},
      {!phase.has_global_batch(), prefix + "global_batch", "is missing"},
      {!common && !phase.has_learning_rate(), prefix + "learning_rate",
       "is missing. Give each phase its own, or give schedule.learning_rate for all."},
      {common && phase.has_learning_rate(), prefix + "learning_rate", conflict},
      {common && phase.has_warmup_steps(), prefix + "warmup_steps", conflict},
      {phase.length() > positions, prefix + "length",
       StrFormat("is %d, but the model has only %d positions. Lower it, or raise "
                 "model.max_position_embeddings.",
                 phase.length(), positions)},
  };
}

std::vector<Rule> JobRules(const Job& job, const Dataset* data) {
  return {
      {job.phases().empty(), "phases",
       "is missing. Add: phases: [{steps: 1000, length: 128, global_batch: 256, learning_rate: "
       "0.001}]"},
      {job.schedule().has_warmup_steps() && !job.schedule().has_learning_rate(),
       "schedule.warmup_steps", "needs schedule.learning_rate. Add that, or move it into a phase."},
      {job.objective().pair_task() == PAIR_TASK_NSP && data != nullptr &&
           data->info(Split::kTrain).documents() < 2,
       "objective.pair_task",
       "is nsp, which needs two documents, but the data has one. Use sop, or put blank lines "
       "between "
       "documents and prepare the text again."},
      {job.precision() == PRECISION_FP16, "precision",
       "is fp16, which is not supported. Use bf16 or fp32."},
      {job.reproducible() && job.device() == DEVICE_CUDA, "reproducible",
       "is true, but the GPU kernels add in no fixed order. Set it to false, or set device=cpu."},
  };
}

absl::Status Enforce(const JobFile& file, const std::vector<Rule>& rules) {
  for (const Rule& rule : rules) {
    if (rule.broken) return file.Error(rule.key, rule.problem);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ResolveJob(JobFile& file, const Dataset* data, const RunDir* run) {
  if (data != nullptr) file.job.mutable_data()->set_path(Absolute(data->folder()));
  // The CUDA build never falls back to the CPU by itself: a job without its GPUs should not crawl.
  if (file.job.device() == DEVICE_AUTO)
    file.job.set_device(IsCudaBuild() ? DEVICE_CUDA : DEVICE_CPU);
  RETURN_IF_ERROR(ResolveModel(file, data, run));
  RETURN_IF_ERROR(Enforce(file, ModelRules(file.job.model())));
  RETURN_IF_ERROR(Enforce(file, JobRules(file.job, data)));
  for (int i = 0; i < file.job.phases_size(); ++i) {
    RETURN_IF_ERROR(Enforce(file, PhaseRules(file.job, i)));
  }
  return absl::OkStatus();
}

}  // namespace drover
