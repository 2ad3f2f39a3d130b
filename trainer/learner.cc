#include "trainer/learner.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/pinned_weights.h"
#include "artifacts/student.h"
#include "common/console.h"
#include "trainer/objective/distillation.h"
#include "trainer/objective/pretraining.h"
#include "trainer/weights.h"

namespace drover {

absl::StatusOr<std::unique_ptr<Learner>> Learner::Make(const RunDir& run, const Job& job,
                                                       const Dataset& data,
                                                       const Compute& compute) {
  std::unique_ptr<Learner> learner(new Learner(run, job, data, compute));
  const TokenId mask = data.tokenizer().vocabulary().mask;
  if (!job.has_distill()) {
    learner->objective_ =
        std::make_unique<Pretraining>(learner->model_, mask, data.unigram_losses());
    return learner;
  }

  Model& teacher =
      learner->teacher_.emplace(job.distill().teacher_model(), compute, Gradients::kNone);
  ASSIGN_OR_RETURN(learner->teacher_weights_, ReadPinnedWeights(run.teacher_weights()));
  ASSIGN_OR_RETURN(
      const std::vector<std::string> missing,
      InitialiseWeights(teacher, learner->teacher_weights_, job.seed(), data.unigram_losses()));
  if (!missing.empty()) {
    return Damaged("%s lacks %s", run.teacher_weights().string(), ShortList(missing));
  }
  learner->objective_ = std::make_unique<Distillation>(learner->model_, teacher, job.distill(),
                                                       mask, data.unigram_losses());
  return learner;
}

absl::StatusOr<std::string> Learner::SetFirstWeights() {
  StoredTensors source;
  std::string origin;
  if (job_.model().has_from()) {
    ASSIGN_OR_RETURN(source, ReadPinnedWeights(run_.initial_weights()));
    origin = "the weights start as those of model.from";
  } else if (const DistillConfig& distill = job_.distill(); teacher_ && distill.copy_weights()) {
    for (const auto& [ours, theirs] : InheritedTensors(job_.model(), distill)) {
      source[ours] = teacher_weights_[theirs];
    }
    origin = absl::StrCat(
        "the student starts with ", source.size(), " tensors of the teacher, and ",
        distill.layers().empty() ? "none of its layers, whose shape differs"
                                 : "its layers " + absl::StrJoin(distill.layers(), ", "));
    if (!distill.layers().empty() && job_.model().sharing() != SHARING_NONE) {
      origin += " (of which layers that share weights get only the first)";
    }
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> drawn,
                   InitialiseWeights(model_, source, job_.seed(), data_.unigram_losses()));
  if (origin.empty() || drawn.empty()) return origin;
  return origin + "; freshly initialised: " + ShortList(drawn);
}

}  // namespace drover
