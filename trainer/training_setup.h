// Builds what a job trains: its model, its teacher and its objective.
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

// Owns the model that a job trains and any teacher, and creates the objective that the job calls
// for.
class TrainingSetup {
 public:
  // Allocates the model with zero weights, and loads the teacher if there is one. The arguments
  // must outlive the result.
  static absl::StatusOr<std::unique_ptr<TrainingSetup>> Make(const RunDir& run, const Job& job,
                                                             const Dataset& data,
                                                             const Compute& compute);

  // Sets the weights of a new run, from model.from, from the teacher or at random from the seed.
  // Returns a message that tells the user where the weights came from, which may be empty.
  absl::StatusOr<std::string> SetInitialWeights();

  Model& model() { return model_; }

  // Returns a new objective, which has not yet allocated memory for activations. The objective must
  // not outlive this object.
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
