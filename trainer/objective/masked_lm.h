// The masked language model (MLM) metrics that pretraining and distillation share.
#pragma once

#include <vector>

#include "trainer/model/heads.h"
#include "trainer/objective/encoder_objective.h"

namespace drover {

// The base class of objectives that predict masked tokens. Its metrics are the MLM loss, the MLM
// accuracy and the context gain, and a subclass appends its own.
//
// The context gain is measured at targets whose input is [MASK]. It is the loss of predicting from
// the corpus's token frequencies minus the model's loss, so it is zero for a model that has learned
// only those frequencies.
class MaskedLm : public EncoderObjective {
 public:
  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

  // Returns the probability of each token at each target: [targets, vocabulary].
  at::Tensor Predict(const Batch& batch) final;

  void SetUnigramLosses(const std::vector<float>& losses) final;

 protected:
  enum MlmMetric : uint8_t { kMlmLoss, kMlmAccuracy, kContextGain, kFirstSubclassMetric };

  // `model` must outlive this object. `mask` is the id of [MASK], and `unigram_losses` holds the
  // negative log frequency of each token id.
  MaskedLm(const Model& model, TokenId mask, const std::vector<float>& unigram_losses,
           double mlm_weight);

  // Records the three MLM metrics from `scores`, which has one row for each of the batch's targets.
  void RecordMlm(const LossContext& context, const Scores& scores) const;

  // Returns the number of `labels` that are not kNoLabel.
  static uint64_t CountLabels(const std::vector<int32_t>& labels);

  // Returns `rows` with -1 wherever `labels` has kNoLabel, as LossContext::Record takes them.
  static std::vector<int32_t> LabelledRows(std::vector<int32_t> rows,
                                           const std::vector<int32_t>& labels);

  MlmHead mlm_head_;
  bool reports_context_gain_ = true;

 private:
  // Returns 1 for each target whose input token is [MASK], and 0 for the others.
  std::vector<int32_t> IsMaskToken(const Batch& batch) const;

  TokenId mask_;
  at::Tensor unigram_losses_;
};

}  // namespace drover
