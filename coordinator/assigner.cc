#include "coordinator/assigner.h"

#include "common/phases.h"

namespace drover {

Assignment Assigner::Assign(int64_t step, int rank) {
  const PhasePosition position = LocateStep(job_, step);
  const Phase& phase = job_.phases(position.index);
  const auto is_due = [&](int64_t interval) {
    return position.is_last_step || (interval > 0 && step % interval == 0);
  };

  Assignment assignment;
  ExampleOrder& order =
      orders_.try_emplace(phase.length(), train_, ExampleRecipe::ForTraining(job_, phase))
          .first->second;
  for (WindowRange& range : order.Slice(Share(PlacesOfStep(job_, step), rank, workers_))) {
    *assignment.add_train() = std::move(range);
  }

  if (is_due(job_.evaluation().every_steps())) {
    ExampleOrder heldout(heldout_, ExampleRecipe::ForEvaluation(job_.objective(), phase.length()));
    const int64_t examples =
        std::min<int64_t>(job_.evaluation().examples(), heldout.examples_per_epoch());
    assignment.set_evaluate(examples > 0);
    for (WindowRange& range : heldout.Slice(Share({.begin = 0, .end = examples}, rank, workers_))) {
      *assignment.add_heldout() = std::move(range);
    }
  }
  assignment.set_save(is_due(job_.checkpoint().every_steps()));
  return assignment;
}

}  // namespace drover
