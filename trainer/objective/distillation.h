#pragma once

#include <optional>

#include "trainer/objective/masked_lm.h"
#include "trainer/objective/teacher.h"

namespace drover {

// A weighted sum of the masked-LM loss, T² KL(teacher ‖ student) at temperature T, and 1 − cosine
// between the two models' last states. Both models see the same corrupted input.
//
// Training leaves out a teacher's loss whose weight is 0, and with both of them the teacher.
// Scoring gives each that the widths allow.
class Distillation final : public MaskedLm {
 public:
  // Both models must outlive this object.
  Distillation(const Model& student, const Model& teacher, DistillConfig config, TokenId mask,
               const std::vector<float>& unigram_losses);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

 private:
  enum OwnIndex : uint8_t { kKlLoss = kFirstOwnMeasure, kCosineLoss };

  // The rows that the losses read. Filler has no label and is not counted.
  struct Rows {
    bool all = false;              // Or else they are the batch's targets.
    std::vector<int32_t> labels;   // The masked token, at targets.
    std::vector<int32_t> counted;  // 1 where the teacher's losses apply.
  };

  bool Uses(OwnIndex loss, bool training) const;
  Rows ChooseRows(const Batch& batch, bool training) const;

  void Learn(LossContext& context) override;

  // The masked-LM loss and the divergence, which sets `dstates`; the cosine, which adds to it.
  void MatchTokens(const LossContext& context, const Rows& rows, const at::Tensor& states,
                   const at::Tensor& teacher_features, const at::Tensor& dstates) const;
  void MatchStates(const LossContext& context, const Rows& rows, const at::Tensor& states,
                   const at::Tensor& teacher_states, const at::Tensor& dstates) const;

  DistillConfig config_;
  Teacher teacher_;
  std::optional<Linear> bridge_;  // From the student's width to the teacher's.
  bool states_compare_;
};

}  // namespace drover
