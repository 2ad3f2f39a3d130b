// The pretraining objective of BERT and ALBERT.
#pragma once

#include <optional>

#include "trainer/objective/masked_lm.h"

namespace drover {

// The masked-LM loss, plus the sentence-pair loss (next-sentence or sentence-order prediction) if
// the model has a pair head.
class Pretraining final : public MaskedLm {
 public:
  // `model` must outlive this object. `mask` is the id of [MASK], and `unigram_losses` holds the
  // negative log frequency of each token id.
  Pretraining(const Model& model, TokenId mask, const std::vector<float>& unigram_losses);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

 private:
  enum ExtraMetric : uint8_t { kPairLoss = kFirstSubclassMetric, kPairAccuracy };

  void ComputeLosses(LossContext& context) override;

  std::optional<PairHead> pair_head_;
};

}  // namespace drover
