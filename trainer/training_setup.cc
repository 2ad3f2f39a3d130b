#include "trainer/training_setup.h"

#include <ATen/ops/tensor.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/loading/narrowing.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/student.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "trainer/objective/distillation.h"
#include "trainer/objective/pretraining.h"
#include "trainer/tasks/task_model.h"
#include "trainer/weights.h"

namespace drover {

absl::StatusOr<std::unique_ptr<TrainingSetup>> TrainingSetup::Make(const RunDir& run,
                                                                   const Job& job,
                                                                   const Dataset& data,
                                                                   const Compute& compute) {
  std::unique_ptr<TrainingSetup> setup(new TrainingSetup(run, job, data, compute));
  if (job.has_distill()) RETURN_IF_ERROR(setup->LoadTeacher());
  return setup;
}

absl::Status TrainingSetup::LoadTeacher() {
  Model& teacher =
      teacher_.emplace(job_.distill().teacher_model(), model_.compute, Gradients::kNone);
  ASSIGN_OR_RETURN(teacher_weights_, ReadPinnedWeights(run_.teacher_weights()));
  ASSIGN_OR_RETURN(
      const std::vector<std::string> missing,
      InitialiseWeights(teacher, teacher_weights_, job_.seed(), data_.unigram_losses()));
  if (missing.empty()) return absl::OkStatus();
  return Damaged("%s lacks %s", run_.teacher_weights().string(), ShortList(missing));
}

std::unique_ptr<Objective> TrainingSetup::MakeObjective() const {
  if (HasTaskHead(job_.model()))
    return MakeTaskObjective(model_, teacher_ ? &*teacher_ : nullptr, job_);
  const TokenId mask = data_.tokenizer().vocabulary().mask;
  if (!teacher_) return std::make_unique<Pretraining>(model_, mask, data_.unigram_losses());
  return std::make_unique<Distillation>(model_, *teacher_, job_.distill(), mask,
                                        data_.unigram_losses());
}

absl::StatusOr<std::string> TrainingSetup::SetInitialWeights() {
  constexpr const char* kPositions = "embeddings.position.weight";
  StoredTensors source;
  std::vector<float> only_type;  // The teacher's token type, for a student that has none.
  std::string origin;
  if (job_.model().has_from()) {
    ASSIGN_OR_RETURN(source, ReadPinnedWeights(run_.initial_weights()));
    origin = "loaded the pretrained weights";
  } else if (const DistillConfig& distill = job_.distill(); teacher_ && distill.copy_weights()) {
    const Narrowing narrowing(job_.model(), distill.teacher_model(), teacher_weights_);
    bool is_narrower = false;
    for (const auto& [ours, theirs] : InheritedTensors(job_.model(), distill)) {
      source[ours] = narrowing.Keep(theirs);
      is_narrower |= source[ours].shape != teacher_weights_[theirs].shape;
    }
    if (const auto table = source.find(kPositions); table != source.end()) {
      const int skipped =
          distill.teacher_model().position_offset() - job_.model().position_offset();
      table->second = table->second.Rows(skipped, job_.model().max_position_embeddings());
      if (job_.model().type_vocab_size() == 0 && distill.teacher_model().type_vocab_size() == 1) {
        only_type.resize(job_.model().embedding_size());
        narrowing.Keep("embeddings.type.weight").ReadFloats(0, only_type);
      }
    }
    origin = absl::StrCat("copied ", is_narrower ? "the most important parts of " : "",
                          source.size(), " tensors from the teacher, ",
                          distill.layers().empty()
                              ? "but no layer, since their shapes differ"
                              : "with layers " + absl::StrJoin(distill.layers(), ", "));
    if (!distill.layers().empty() && job_.model().sharing() != SHARING_NONE) {
      origin += " (shared weights come from the first of them)";
    }
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> newly_initialised,
                   InitialiseWeights(model_, source, job_.seed(), data_.unigram_losses()));
  // A teacher's only token type is part of every position, so a student without types keeps it
  // there.
  if (!only_type.empty()) {
    const at::Tensor positions = model_.parameters.Get(kPositions).weight;
    model_.parameters.Set(kPositions, positions.add(at::tensor(only_type).to(positions.device())));
  }
  if (origin.empty() || newly_initialised.empty()) return origin;
  return origin + "; newly initialized: " + ShortList(newly_initialised);
}

}  // namespace drover
