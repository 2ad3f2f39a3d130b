#pragma once

#include <optional>

#include "trainer/objective/masked_lm.h"

namespace drover {

// Masked-LM loss, plus the pair loss if the model has a pair head.
class Pretraining final : public MaskedLm {
 public:
  // `model` must outlive this object. `unigram_losses` are by token id.
  Pretraining(const Model& model, TokenId mask, const std::vector<float>& unigram_losses);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

 private:
  enum OwnIndex : uint8_t { kPairLoss = kFirstOwnMeasure, kPairAccuracy };

  void Learn(LossContext& context) override;

  std::optional<PairHead> pair_head_;
};

}  // namespace drover
