#include "cli/job/resolve_job.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/families/family.h"
#include "artifacts/families/presets.h"
#include "artifacts/hf/head.h"
#include "artifacts/student.h"
#include "cli/job/job_rules.h"
#include "cli/job/job_sources.h"
#include "cluster/launch/installation.h"
#include "common/job/data_sources.h"
#include "common/job/job_values.h"
#include "coordinator/resume/overrides.h"
#include "coordinator/resume/settings.h"
#include "dataloader/task/tasks.h"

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

// Checks that a model can be made of the first `layers` layers of `source`.
absl::Status CheckFewerLayers(const JobFile& file, int layers, const Source& source) {
  const int all = source.config.num_hidden_layers();
  if (layers > all) {
    return file.Error("model.num_hidden_layers",
                      StrFormat("is %d in %s, and can only be lowered.", all, source.name));
  }
  if (source.config.num_hidden_groups() == 1) return absl::OkStatus();
  return file.Error(
      "model.num_hidden_layers",
      StrFormat("cannot change, since the layers of %s share weights in %d groups. Remove it.",
                source.name, source.config.num_hidden_groups()));
}

// Checks that the keys that the user has `given` under `section` have the same values as in the
// `source` model. Only dropout, the choice of heads, what is frozen, the rotary bases and a
// smaller number of layers may differ.
absl::Status CheckMatchesSource(const JobFile& file, std::string_view section,
                                const ModelConfig& given, const Source& source) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  ModelConfig::GetReflection()->ListFields(given, &fields);
  for (const auto* field : fields) {
    const std::string_view name = field->name();
    if (section == "model" && name == "num_hidden_layers" &&
        given.num_hidden_layers() != source.config.num_hidden_layers()) {
      RETURN_IF_ERROR(CheckFewerLayers(file, given.num_hidden_layers(), source));
      continue;
    }
    const bool may_differ = name == "from" || name == "freeze" || name == "pair_head" ||
                            name == "bridge_size" || name == "head" || name == "labels" ||
                            name == "classifier_pooling" || name == "sentence_embedding" ||
                            absl::StrContains(name, "dropout") ||
                            (section == "model" && name.ends_with("_rope_theta"));
    if (may_differ || FormatValue(given, *field) == FormatValue(source.config, *field)) continue;
    const std::string own = FormatValue(source.config, *field);
    if (section == "model" && name == "max_position_embeddings") {
      return file.Error(
          "model.max_position_embeddings",
          source.to_pin
              ? StrFormat("is %s in %s, and can only be raised. Remove it.", own, source.name)
              : StrFormat("is %s in this run, and cannot change. For longer inputs, start a new "
                          "run with this one as its model.from.",
                          own));
    }
    return file.Error(StrCat(section, ".", name),
                      StrFormat("is %s in %s, and cannot change. Remove it.", own, source.name));
  }
  return absl::OkStatus();
}

// Returns a config with the head and the labels that the data calls for. It is an error if the job
// sets different ones.
absl::StatusOr<ModelConfig> HeadFor(const JobFile& file, const Dataset* data) {
  const ModelConfig& given = file.job.model();
  if (data == nullptr) return given;
  ModelConfig head;
  if (data->manifest().has_task()) {
    head.set_head(SpecOf(data->manifest().task().task()).head);
    *head.mutable_labels() = data->manifest().task().labels();
  }
  if (given.has_head() && given.head() != head.head()) {
    return file.Error("model.head", "follows the data. Remove it.");
  }
  if (!given.labels().empty() && !std::ranges::equal(given.labels(), head.labels())) {
    return file.Error("model.labels", "follows the data. Remove it.");
  }
  return head;
}

// Returns the dropout that the `start` model's config gives the task head of `model`, or else the
// family's default.
absl::StatusOr<double> ClassifierDropout(const ModelConfig& model,
                                         const std::optional<StoredModel>& start) {
  if (!start) return DefaultClassifierDropout(model);
  ASSIGN_OR_RETURN(const Json config, start->KeptConfig());
  const absl::StatusOr<double> dropout = ReadClassifierDropout(config, model);
  if (!dropout.ok()) return Annotate(dropout.status(), "the config of " + model.from());
  return *dropout;
}

// Returns the job of `run` if that has trained. Where a job does not say, such a run continues as
// it began, whatever a new run would get.
std::optional<Job> EarlierJob(const RunDir* run) {
  if (run == nullptr || !HasHistory(*run)) return std::nullopt;
  absl::StatusOr<Job> earlier = CurrentJob(*run);
  return earlier.ok() ? std::optional(*std::move(earlier)) : std::nullopt;
}

// In a family whose positions count from after the padding id, moves those of a new `model` to
// follow the data's vocabulary.
absl::Status SetPositionOffset(const JobFile& file, const ModelConfig& given, const Dataset* data,
                               ModelConfig& model) {
  constexpr int kMaxOffset = 1024;
  if (FamilyOf(model).positions != PositionType::kLearnedAfterPadding) {
    model.clear_position_offset();  // The preset may be of another family.
    if (!given.has_position_offset()) return absl::OkStatus();
    return file.Error("model.position_offset",
                      StrFormat("has no effect in %s. Remove it.", FamilyOf(model).display_name));
  }
  if (data == nullptr) return absl::OkStatus();
  const int offset = data->tokenizer().vocabulary().pad + 1;
  if (given.has_position_offset() && given.position_offset() != offset) {
    return file.Error("model.position_offset", "follows the vocabulary. Remove it.");
  }
  if (offset > kMaxOffset) {
    return file.Error("model.preset",
                      StrFormat("counts positions from after the padding token's id, which must be "
                                "below %d, but is %d. Use another preset or vocabulary.",
                                kMaxOffset, offset - 1));
  }
  if (!given.has_max_position_embeddings()) {
    model.set_max_position_embeddings(MaxLength(model) + offset);
  }
  model.set_position_offset(offset);
  return absl::OkStatus();
}

// Completes the job's `model` and `objective` sections.
absl::Status ResolveModel(JobFile& file, const Dataset* data, const RunDir* run,
                          ModelsToPin& to_pin) {
  const ModelConfig given = file.job.model();
  const std::optional<Job> earlier = EarlierJob(run);
  ASSIGN_OR_RETURN(const ModelConfig head, HeadFor(file, data));
  ModelConfig& model = *file.job.mutable_model();
  if (given.has_from()) {
    if (given.has_preset())
      return file.Error(
          "model.from",
          "and model.preset exclude each other. Remove one, or set model.preset=null.");
    ASSIGN_OR_RETURN(Source source, OpenSource(file, SourceRole::kStart, data, run));
    RETURN_IF_ERROR(CheckMatchesSource(file, "model", given, source));
    model = source.config;
    model.clear_bridge_size();
    model.clear_freeze();
    if (model.head() != head.head()) {
      model.clear_classifier_dropout_prob();
      model.clear_sentence_embedding();
    }
    if (source.to_pin && !HaveSameOutputs(model, head)) source.to_pin->DropTaskOutput();
    model.MergeFrom(given);
    model.set_from(source.name);
    to_pin.start = std::move(source.to_pin);
  } else {
    ASSIGN_OR_RETURN(const ModelConfig preset, PresetOf(file));
    model = preset;
    model.MergeFrom(given);
    if (!given.has_intermediate_size()) {
      const int in_proportion =
          std::max(1, preset.intermediate_size() * model.hidden_size() / preset.hidden_size());
      model.set_intermediate_size(earlier ? earlier->model().intermediate_size() : in_proportion);
    }
    RETURN_IF_ERROR(SetPositionOffset(file, given, data, model));
  }
  model.set_head(head.head());
  *model.mutable_labels() = head.labels();
  if (HasClassifier(model) && !model.has_classifier_dropout_prob()) {
    ASSIGN_OR_RETURN(const double dropout, ClassifierDropout(model, to_pin.start));
    model.set_classifier_dropout_prob(dropout);
  }
  if (!given.has_attention_output_dropout()) {
    model.set_attention_output_dropout(earlier ? earlier->model().attention_output_dropout()
                                               : FamilyOf(model).attention_output_dropout);
  }
  if (!FamilyOf(model).factorized_embeddings && !given.has_embedding_size()) {
    model.set_embedding_size(model.hidden_size());
  }

  if (data != nullptr) model.set_vocab_size(data->tokenizer().vocabulary().size());
  if (given.has_vocab_size() && given.vocab_size() != model.vocab_size()) {
    return file.Error(
        "model.vocab_size",
        StrFormat("is %d, which does not match the data's vocabulary of %d. Remove it. To add "
                  "tokens to a run's model, start a new run with that one as its model.from.",
                  given.vocab_size(), model.vocab_size()));
  }
  ObjectiveConfig objective = FamilyOf(model).objective;
  if (file.job.has_distill() || HasTaskHead(model)) objective.set_pair_task(PAIR_TASK_NONE);
  if (HasTaskHead(model)) objective.clear_cross_documents();
  objective.set_match_pair_ends(!earlier || earlier->objective().match_pair_ends());
  objective.MergeFrom(file.job.objective());
  model.set_pair_head(objective.pair_task() != PAIR_TASK_NONE);
  if (given.has_pair_head() && given.pair_head() != model.pair_head()) {
    return file.Error("model.pair_head", "follows objective.pair_task. Remove it.");
  }
  *file.job.mutable_objective() = std::move(objective);
  return absl::OkStatus();
}

// Whether `run` has trained a student that started from none of its teacher's layers, as a narrow
// one did in 1.0.0. Such a run keeps its empty distill.layers, which may not change.
bool BeganWithoutLayers(const RunDir* run) {
  const std::optional<Job> earlier = EarlierJob(run);
  return earlier && earlier->distill().layers().empty();
}

// Completes the job's `distill` section, and the student's settings that depend on the teacher.
absl::Status ResolveTeacher(JobFile& file, const Dataset* data, const RunDir* run,
                            ModelsToPin& to_pin) {
  ASSIGN_OR_RETURN(Source teacher, OpenSource(file, SourceRole::kTeacher, data, run));
  DistillConfig& distill = *file.job.mutable_distill();
  RETURN_IF_ERROR(
      CheckMatchesSource(file, "distill.teacher_model", distill.teacher_model(), teacher));
  teacher.config.set_pair_head(false);
  // Keep the names that `drover finetune --class-order` has given to the teacher's classes.
  if (distill.teacher_model().labels_size() == teacher.config.labels_size()) {
    *teacher.config.mutable_labels() = distill.teacher_model().labels();
  }
  distill.set_teacher(teacher.name);
  *distill.mutable_teacher_model() = teacher.config;
  to_pin.teacher = std::move(teacher.to_pin);

  ModelConfig& student = *file.job.mutable_model();
  if (data == nullptr) student.set_vocab_size(teacher.config.vocab_size());
  if (HasTaskHead(student)) {
    if (!distill.has_kl_weight()) distill.set_kl_weight(0.5);
    if (!distill.has_task_weight()) distill.set_task_weight(0.5);
    if (!distill.has_mlm_weight()) distill.set_mlm_weight(0);
    if (!distill.has_cosine_weight()) distill.set_cosine_weight(0);
  }
  if (!distill.has_copy_weights()) distill.set_copy_weights(!student.has_from());
  if (distill.copy_weights() && distill.layers().empty() &&
      CanInheritBlocks(student, teacher.config) && !BeganWithoutLayers(run)) {
    for (const int layer : EvenlySpacedLayers(student, teacher.config)) distill.add_layers(layer);
  }
  if (distill.relation_weight() > 0) {
    if (!distill.has_relation_layer())
      distill.set_relation_layer(teacher.config.num_hidden_layers() - 1);
    if (!distill.has_relation_heads())
      distill.set_relation_heads(DefaultRelationHeads(student, teacher.config));
  }
  if (!student.has_bridge_size() && BridgeSize(file.job) > 0) {
    student.set_bridge_size(BridgeSize(file.job));
  }
  return absl::OkStatus();
}

// Completes model.sentence_embedding, of which the user has `given` a part.
void ResolveEmbedding(Job& job, const EmbeddingConfig& given, ModelsToPin& to_pin) {
  const ModelConfig* teacher = job.has_distill() ? &job.distill().teacher_model() : nullptr;
  const EmbeddingConfig chosen = ChooseEmbedding(job.model(), teacher, given);
  *job.mutable_model()->mutable_sentence_embedding() = chosen;
  if (to_pin.start &&
      to_pin.start->config().sentence_embedding().projection_size() != chosen.projection_size()) {
    to_pin.start->DropTaskOutput();
  }
}

}  // namespace

void MakeDataPathsAbsolute(Job& job) {
  ForEachDataPath(job,
                  [](const std::string& /*key*/, std::string& path) { path = SharedPath(path); });
}

absl::StatusOr<ModelsToPin> ResolveJob(JobFile& file, const Dataset* data, const RunDir* run) {
  for (NamedTask& named_task : *file.job.mutable_evaluation()->mutable_tasks()) {
    EvaluationTask& task = *named_task.mutable_value();
    if (!task.train().empty()) task.set_train(SharedPath(task.train()));
    if (!task.dev().empty()) task.set_dev(SharedPath(task.dev()));
  }
  // The CUDA build never falls back to the CPU: a job that gets no GPU should fail, not run slowly.
  if (file.job.device() == DEVICE_AUTO)
    file.job.set_device(IsCudaBuild() ? DEVICE_CUDA : DEVICE_CPU);
  const EmbeddingConfig given_embedding = file.job.model().sentence_embedding();
  ModelsToPin to_pin;
  RETURN_IF_ERROR(ResolveModel(file, data, run, to_pin));
  if (file.job.has_distill()) RETURN_IF_ERROR(ResolveTeacher(file, data, run, to_pin));
  if (HasEmbeddingHead(file.job.model())) ResolveEmbedding(file.job, given_embedding, to_pin);
  RETURN_IF_ERROR(CheckJobRules(file, data));
  return to_pin;
}

}  // namespace drover
