#pragma once

#include <memory>
#include <optional>
#include <string>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/run_dir.h"
#include "dataloader/dataset.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"

namespace drover {

// The model that a job trains, and the objective that it trains by, with its teacher if it has one.
class TrainingSetup {
 public:
  // The arguments must outlive the result. The model's weights are zero.
  static absl::StatusOr<std::unique_ptr<TrainingSetup>> Make(const RunDir& run, const Job& job,
                                                             const Dataset& data,
                                                             const Compute& compute);

  // For step 0: from model.from, the teacher or the seed. Returns what a user should be told of
  // that, which may be nothing.
  absl::StatusOr<std::string> SetFirstWeights();

  Model& model() { return model_; }

  // A new one, with no memory for activations yet. It must not outlive this object.
  std::unique_ptr<Objective> MakeObjective() const;

 private:
  TrainingSetup(const RunDir& run, const Job& job, const Dataset& data, const Compute& compute)
      : run_(run), job_(job), data_(data), model_(job.model(), compute) {}

  absl::Status LoadTeacher();

  const RunDir& run_;
  const Job& job_;
  const Dataset& data_;
  Model model_;
  std::optional<Model> teacher_;
  StoredTensors teacher_weights_;
};

}  // namespace drover
