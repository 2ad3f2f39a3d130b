#include "artifacts/loading/trained_length.h"

#include <algorithm>

#include "artifacts/families/family.h"
#include "artifacts/hf/sentence_modules.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/student.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "common/job/phases.h"
#include "common/json.h"
#include "common/manifest_io.h"

namespace drover {
namespace {

// Returns the trained length of the model from which `job` copied its position embeddings and its
// layers, or 0 if it copied them from none.
absl::StatusOr<int> InheritedLength(const Job& job, const RunDir& run) {
  const bool from_teacher =
      !job.distill().layers().empty() &&
      (FamilyOf(job.model()).positions == PositionType::kRotary ||
       InheritedTensors(job.model(), job.distill()).contains("embeddings.position.weight"));
  if (!job.model().has_from() && !from_teacher) return 0;
  const absl::StatusOr<PinnedWeights> record =
      ReadPinnedRecord(from_teacher ? run.teacher_weights() : run.initial_weights());
  if (absl::IsNotFound(record.status())) {
    Say("only the lengths of this run count as trained: %s", record.status().message());
    return 0;
  }
  RETURN_IF_ERROR(record.status());
  return record->trained_length();
}

}  // namespace

absl::StatusOr<int> TrainedLength(const StoredModel& model) {
  const Job* job = model.job();
  if (job == nullptr) {
    ASSIGN_OR_RETURN(const int length, TrainedLength(model.tokenizer_folder(), model.config()));
    return std::min(length, model.StoredMaxLength());
  }
  ASSIGN_OR_RETURN(int length, InheritedLength(*job, *model.run()));
  const int last_phase = LocateStep(*job, model.training().step()).index;
  for (int i = 0; i <= last_phase; ++i) length = std::max(length, job->phases(i).length());
  return std::min(length, model.StoredMaxLength());
}

absl::StatusOr<int> TrainedLength(const Path& folder, const ModelConfig& config) {
  const int positions = MaxLength(config);
  if (const Path file = folder / kTrainingRecordFile; Exists(file)) {
    ASSIGN_OR_RETURN(const auto record, ReadManifest<TrainingRecord>(file, kTrainingRecordVersion));
    // A record of format version 1 has no trained_length, only the length of the last step.
    const int length = std::max(record.trained_length(), record.step() > 0 ? record.length() : 0);
    if (length > 0) return std::min(length, positions);
  }
  if (const int length = HasEmbeddingHead(config) ? ReadSentenceLength(folder) : 0; length > 0) {
    return std::min(length, positions);
  }
  const Path file = folder / "tokenizer_config.json";
  if (!Exists(file)) return positions;
  ASSIGN_OR_RETURN(const Json settings, ReadJsonObject(file));
  // Transformers writes a model_max_length of 1e30 when it knows no limit.
  const double offered = ValueOr(settings, "model_max_length", 0.0).value_or(0);
  const bool is_limit = offered >= std::min(kMinSequenceLength, positions) && offered < positions;
  return is_limit ? static_cast<int>(offered) : positions;
}

}  // namespace drover
