// The training objective of `drover finetune`, for any head but embeddings, with or without a
// teacher.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trainer/model/heads.h"
#include "trainer/objective/encoder_objective.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {

// Runs the encoder and the task head, forward and backward. The head's TaskCriterion supplies the
// loss against the labels and, if there is a teacher, the loss against the teacher's outputs.
class FineTuning final : public EncoderObjective {
 public:
  // The models must outlive this object, and a teacher must have the same outputs as its student.
  explicit FineTuning(const Model& model);
  FineTuning(const Model& student, const Model& teacher, const DistillConfig& config);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

  // Returns the head's outputs: [sequences, outputs], or [tokens, outputs] if the head does no
  // pooling. Filler rows may follow the real ones. The values of the batch's labels are not read.
  at::Tensor Predict(const Batch& batch) override;

  // Multiplies the loss of each target by the weight of its class.
  void SetClassWeights(const std::vector<double>& weights, at::Device device);

 private:
  // The indices of the objective's measures.
  enum Index : uint8_t { kTaskLoss, kTaskAccuracy, kTeacherLoss };

  struct TaskTeacher {
    Encoder encoder;
    TaskHead head;
    double temperature;
  };

  // Whether the teacher runs. Training skips it if its loss has no weight, but evaluation still
  // reports that loss.
  bool RunsTeacher(bool training) const;

  void ComputeLosses(LossContext& context) override;

  const ModelConfig& config_;
  const TaskCriterion& criterion_;
  TaskHead head_;
  std::optional<TaskTeacher> teacher_;
  at::Tensor class_weights_;
};

}  // namespace drover
