// The part of StoredModel that averages a run's newest checkpoints.
#include "artifacts/loading/stored_model.h"
#include "common/job/phases.h"

namespace drover {

absl::Status StoredModel::AverageCheckpoints(int count) {
  if (count == 1) return absl::OkStatus();
  if (!RunDir(path_).exists()) {
    return BadInput("%s is not a run directory, so it has no checkpoints to average.",
                    path_.string());
  }
  // The older checkpoints that a run keeps are far apart, and their mean would be a poor model.
  if (const int keep = job()->checkpoint().keep(); count > keep) {
    return BadInput(
        "%s has checkpoint.keep=%d, so %d checkpoints cannot be averaged. Average fewer, or train "
        "with checkpoint.keep=%d.",
        path_.string(), keep, count, count);
  }
  const CheckpointManifest* later = manifest();
  while (std::ssize(earlier_checkpoints_) + 1 < count) {
    const size_t found = earlier_checkpoints_.size() + 1;
    ASSIGN_OR_RETURN(std::optional<Checkpoint> earlier,
                     Checkpoint::OpenNewestIntact(*run_, later->step() - 1));
    if (!earlier) {
      return BadInput("%s has too few checkpoints to average %d: only %d. Average fewer.",
                      path_.string(), count, found);
    }
    const int64_t step = earlier->manifest().step();
    if (LayersAt(*job(), step) != config_.num_hidden_layers()) {
      return BadInput("%s had fewer layers at step %d. Lower --average to %d.", path_.string(),
                      step, found);
    }
    // After a rollback, or a rise of checkpoint.keep, even the newest ones may be far apart.
    const int64_t interval = later->job().checkpoint().every_steps();
    if (interval > 0 && later->step() - step > interval) {
      return BadInput(
          "%s no longer has the checkpoints between steps %d and %d, which are too far apart to "
          "average. Lower --average to %d.",
          path_.string(), step, later->step(), found);
    }
    earlier_checkpoints_.insert(earlier_checkpoints_.begin(), *std::move(earlier));
    later = &earlier_checkpoints_.front().manifest();
  }
  return absl::OkStatus();
}

std::vector<int64_t> StoredModel::AveragedSteps() const {
  std::vector<int64_t> steps;
  steps.reserve(earlier_checkpoints_.size() + 1);
  for (const Checkpoint& earlier : earlier_checkpoints_) steps.push_back(earlier.manifest().step());
  if (!steps.empty()) steps.push_back(training_.step());
  return steps;
}

absl::Status StoredModel::ReadAverage(const TensorSpec& tensor, int64_t first,
                                      std::span<float> values) const {
  RETURN_IF_ERROR(checkpoint_->Read(kCheckpointBuffers[0], tensor, values, first));
  std::vector<double> sums(values.begin(), values.end());
  for (const Checkpoint& earlier : earlier_checkpoints_) {
    RETURN_IF_ERROR(earlier.Read(kCheckpointBuffers[0], tensor, values, first));
    for (size_t i = 0; i < values.size(); ++i) sums[i] += values[i];
  }
  const auto count = static_cast<double>(earlier_checkpoints_.size() + 1);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(sums[i] / count);
  return absl::OkStatus();
}

}  // namespace drover
