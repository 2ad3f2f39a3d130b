#pragma once

#include <optional>
#include <vector>

#include "trainer/model/encoder.h"
#include "trainer/model/heads.h"
#include "trainer/objective/objective.h"

namespace drover {

// Masked-LM loss, plus the pair loss if the model has a pair head.
//
// It also measures context gain: at targets that show [MASK], the loss of guessing by the corpus's
// token frequencies minus the model's loss. That is zero for a model that ignores its context.
class Pretraining final : public Objective {
 public:
  // `model` must outlive this object. `unigram_losses` are by token id.
  Pretraining(const Model& model, TokenId mask, const std::vector<float>& unigram_losses);

  const std::vector<Measure>& measures() const override { return measures_; }
  void Count(const Batch& batch, std::span<uint64_t> counts) const override;
  at::Tensor Score(const Batch& batch) override { return Run(batch, {}); }
  at::Tensor Predict(const Batch& batch) override;
  at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts) override {
    return Run(batch, step_counts);
  }

 private:
  // Trains unless `step_counts` is empty.
  at::Tensor Run(const Batch& batch, std::span<const uint64_t> step_counts);

  // 1 at each target that shows [MASK], else 0.
  std::vector<int32_t> ShowsMask(const Batch& batch) const;

  const Compute& compute_;
  Workspace workspace_;
  Encoder encoder_;
  MlmHead mlm_head_;
  std::optional<PairHead> pair_head_;
  std::vector<Measure> measures_;
  TokenId mask_;
  at::Tensor unigram_losses_;
};

}  // namespace drover
