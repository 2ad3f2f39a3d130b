#include "cli/job/finetune_models.h"

#include <algorithm>

#include "artifacts/families/family.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/hf/sentence_modules.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/loading/trained_length.h"
#include "artifacts/student.h"
#include "dataloader/task/labels.h"
#include "dataloader/task/settings.h"

namespace drover {

absl::StatusOr<ModelSummary> ReadModelSummary(const std::string& name, bool for_embeddings) {
  ASSIGN_OR_RETURN(const Path folder, hub::FetchModel(name, hub::ModelFiles::kWithoutWeights));
  if (Exists(folder / kHfConfigFile)) {
    ASSIGN_OR_RETURN(ModelConfig config, ReadHfConfig(folder / kHfConfigFile));
    if (for_embeddings && !HasTaskHead(config) && HasSentenceModules(folder)) {
      ASSIGN_OR_RETURN(*config.mutable_sentence_embedding(), ReadEmbeddingConfig(folder));
    }
    if (for_embeddings) config.set_head(HEAD_EMBEDDING);
    ASSIGN_OR_RETURN(const int length, TrainedLength(folder, config));
    return ModelSummary{config, folder, length};
  }
  ASSIGN_OR_RETURN(StoredModel stored, StoredModel::Open(folder));
  if (for_embeddings) RETURN_IF_ERROR(stored.UseForEmbeddings());
  ASSIGN_OR_RETURN(const int length, TrainedLength(stored));
  return ModelSummary{stored.config(), stored.tokenizer_folder(), length};
}

absl::StatusOr<FinetuneModels> ReadModelSummaries(const std::string& start, Task task,
                                                  const JobFile& file, const RunDir& run,
                                                  const std::optional<Job>& earlier) {
  FinetuneModels models;
  if (earlier) {
    const PinnedWeights pinned = ReadPinnedRecord(run.initial_weights()).value_or(PinnedWeights());
    models.start = {earlier->model(), run.tokenizer(), pinned.trained_length()};
    if (earlier->has_distill()) {
      models.teacher = {.config = earlier->distill().teacher_model()};
      // The run's own prompt may have been given in place of the teacher's.
      if (task == TASK_EMBED) models.teacher->config = earlier->model();
    }
    return models;
  }
  ASSIGN_OR_RETURN(models.start, ReadModelSummary(start, task == TASK_EMBED));
  if (const std::string& teacher = file.job.distill().teacher(); !teacher.empty()) {
    ASSIGN_OR_RETURN(models.teacher, ReadModelSummary(teacher, task == TASK_EMBED));
  }
  return models;
}

absl::StatusOr<TaskInfo> FitTask(const FinetuneModels& models, const JobFile& file,
                                 const ItemSurvey& train,
                                 const std::vector<std::string>& class_order) {
  if (!models.teacher || train.task == TASK_EMBED) {
    if (!class_order.empty()) return UnusedClassOrder();
    ASSIGN_OR_RETURN(TaskInfo task, FitTaskForTraining(train, models.start.config));
    if (train.task != TASK_EMBED) return task;
    SetTextPreprocessing(
        ChooseEmbedding(models.start.config, models.teacher ? &models.teacher->config : nullptr,
                        file.job.model().sentence_embedding()),
        task);
    return task;
  }
  const ModelConfig& teacher = models.teacher->config;
  if (const Head head = SpecOf(train.task).head; teacher.head() != head) {
    return file.Error("distill.teacher",
                      absl::StrFormat("has a head for %s, not for %s. Fine-tune it first.",
                                      PurposeOf(teacher.head()), PurposeOf(head)));
  }
  ModelConfig student = models.start.config;
  *student.mutable_labels() = teacher.labels();
  absl::StatusOr<TaskInfo> task = FitTaskToHead(train, student, class_order);
  if (!task.ok()) return Annotate(task.status(), "with the teacher");
  if (class_order.empty() || std::ranges::equal(task->labels(), class_order)) return task;
  return UnusedClassOrder();
}

absl::Status SetLengthLimits(const FinetuneModels& models, const JobFile& file,
                             const std::optional<Job>& earlier, LabelledDataOptions& options) {
  ModelConfig model = models.start.config;
  if (const ModelConfig& given = file.job.model(); given.has_max_position_embeddings()) {
    model.set_max_position_embeddings(
        std::max(model.max_position_embeddings(), given.max_position_embeddings()));
  }
  int max_length = PublishedSettings(options.task.task(), model, FamilyOf(model).finetuning).length;
  if (earlier) {
    options.shortest = max_length = earlier->phases(0).length();
  } else if (models.teacher) {
    max_length = std::min(max_length, models.teacher->trained_length);
  }
  if (file.job.phases(0).has_length()) max_length = file.job.phases(0).length();
  if (const int positions = MaxLength(model); max_length > positions) {
    return file.Error("phases.0.length",
                      absl::StrFormat("is %d, but the model has only %d positions. Lower it.",
                                      max_length, positions));
  }
  if (max_length < kMinSequenceLength) {
    return BadInput("a model has only %d positions, and a task needs %d", max_length,
                    kMinSequenceLength);
  }
  options.task.set_length(max_length);
  options.trained_length = models.start.trained_length;
  return absl::OkStatus();
}

}  // namespace drover
