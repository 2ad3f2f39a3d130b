#pragma once

#include <optional>

#include "trainer/model/heads.h"
#include "trainer/objective/encoder_objective.h"

namespace drover {

// The loss of a task's head: cross-entropy, or squared error for numbers. With a teacher, also the
// distance from its outputs: T² KL(teacher ‖ student) at temperature T, or again squared error.
class FineTuning final : public EncoderObjective {
 public:
  // The models must outlive this object.
  explicit FineTuning(const Model& model);
  FineTuning(const Model& student, const Model& teacher, const DistillConfig& config);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

  // The head's outputs: [examples, outputs], or for spans [tokens, 2]. Filler rows may follow.
  at::Tensor Predict(const Batch& batch) override;

 private:
  enum Index : uint8_t { kTaskLoss, kTaskAccuracy, kTeacherLoss };

  struct TaskTeacher {
    Encoder encoder;
    TaskHead head;
    double temperature;
  };

  bool AsksTeacher(bool training) const;

  void Learn(LossContext& context) override;

  // Each takes [decisions, options], records its losses and returns their gradient. `taught` is
  // the teacher's, if it was asked.
  at::Tensor LossOfChoices(const LossContext& context, const at::Tensor& logits,
                           const at::Tensor& taught, std::span<const int32_t> answers) const;
  static at::Tensor LossOfNumbers(const LossContext& context, const at::Tensor& numbers,
                                  const at::Tensor& taught);

  const ModelConfig& config_;
  TaskHead head_;
  std::optional<TaskTeacher> teacher_;
};

}  // namespace drover
