// What the objectives that predict masked tokens share.
#pragma once

#include <vector>

#include "trainer/model/encoder.h"
#include "trainer/model/heads.h"
#include "trainer/objective/objective.h"

namespace drover {

// Its measures are the masked-LM loss, its accuracy and the context gain; a subclass adds its own.
//
// Context gain is, at targets that show [MASK], the loss of guessing by the corpus's token
// frequencies minus the model's loss. That is zero for a model that ignores its context.
class MaskedLm : public Objective {
 public:
  const std::vector<Measure>& measures() const final { return measures_; }
  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;
  at::Tensor Score(const Batch& batch) final { return Run(batch, {}, nullptr); }
  at::Tensor Predict(const Batch& batch) final;
  at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts,
                          const Training& how) final {
    return Run(batch, step_counts, &how);
  }

 protected:
  enum Index : uint8_t { kMlmLoss, kMlmAccuracy, kContextGain, kFirstOwnMeasure };

  // One batch's way through the objective.
  struct Round {
    Pass pass;
    at::Tensor sums;             // By measure.
    std::vector<double> scales;  // By measure: the factor of its sum in the loss.

    void Record(int measure, const at::Tensor& values) const {
      sums[measure] = values.sum(at::kDouble);
    }
  };

  // `model` must outlive this object. `unigram_losses` are by token id.
  MaskedLm(const Model& model, TokenId mask, const std::vector<float>& unigram_losses,
           double mlm_weight);

  // Records the batch's sums and, in training, adds its gradient.
  virtual void Learn(Round& round) = 0;

  // `scores` are by target.
  void RecordMlm(const Round& round, const Scores& scores) const;

  static uint64_t CountLabels(const std::vector<int32_t>& labels);

  Encoder encoder_;
  MlmHead mlm_head_;
  std::vector<Measure> measures_;

 private:
  // Scores if `how` is null, and `step_counts` then empty.
  at::Tensor Run(const Batch& batch, std::span<const uint64_t> step_counts, const Training* how);

  // 1 at each target that shows [MASK], else 0.
  std::vector<int32_t> ShowsMask(const Batch& batch) const;

  const Compute& compute_;
  Workspace workspace_;
  TokenId mask_;
  at::Tensor unigram_losses_;
};

}  // namespace drover
