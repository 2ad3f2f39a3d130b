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
        "%s keeps only its newest %d checkpoints in a row, so %d cannot be averaged. Average "
        "fewer, "
        "or train with checkpoint.keep=%d.",
        path_.string(), keep, count, count);
  }
  for (int64_t step = training_.step(); std::ssize(earlier_checkpoints_) + 1 < count;) {
    ASSIGN_OR_RETURN(std::optional<Checkpoint> earlier,
                     Checkpoint::OpenNewestIntact(*run_, step - 1));
    if (!earlier) {
      return BadInput("%s has too few checkpoints to average %d: only %d. Average fewer.",
                      path_.string(), count, earlier_checkpoints_.size() + 1);
    }
    step = earlier->manifest().step();
    if (LayersAt(*job(), step) != config_.num_hidden_layers()) {
      return BadInput(
          "%s had fewer layers at step %d, so only its newest %d checkpoints can be averaged. "
          "Average fewer.",
          path_.string(), step, earlier_checkpoints_.size() + 1);
    }
    earlier_checkpoints_.insert(earlier_checkpoints_.begin(), *std::move(earlier));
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
