// What the objectives that predict masked tokens share.
#pragma once

#include <vector>

#include "trainer/model/heads.h"
#include "trainer/objective/encoder_objective.h"

namespace drover {

// Its measures are the masked-LM loss, its accuracy and the context gain; a subclass adds its own.
//
// Context gain is, at targets that show [MASK], the loss of guessing by the corpus's token
// frequencies minus the model's loss. That is zero for a model that ignores its context.
class MaskedLm : public EncoderObjective {
 public:
  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

  // The probability of each token at each target: [targets, vocabulary].
  at::Tensor Predict(const Batch& batch) final;

 protected:
  enum Index : uint8_t { kMlmLoss, kMlmAccuracy, kContextGain, kFirstOwnMeasure };

  // `model` must outlive this object. `unigram_losses` are by token id.
  MaskedLm(const Model& model, TokenId mask, const std::vector<float>& unigram_losses,
           double mlm_weight);

  // `scores` are by target.
  void RecordMlm(const LossContext& context, const Scores& scores) const;

  static uint64_t CountLabels(const std::vector<int32_t>& labels);

  MlmHead mlm_head_;

 private:
  // 1 at each target that shows [MASK], else 0.
  std::vector<int32_t> ShowsMask(const Batch& batch) const;

  TokenId mask_;
  at::Tensor unigram_losses_;
};

}  // namespace drover
