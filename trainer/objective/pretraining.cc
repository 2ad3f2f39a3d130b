#include "trainer/objective/pretraining.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace drover {
namespace {

enum Index : uint8_t { kMlmLoss, kMlmAccuracy, kContextGain, kPairLoss, kPairAccuracy };

uint64_t CountLabels(const std::vector<int32_t>& labels) {
  return labels.size() - std::ranges::count(labels, kNoLabel);
}

}  // namespace

Pretraining::Pretraining(const Model& model, TokenId mask, const std::vector<float>& unigram_losses)
    : compute_(model.compute),
      workspace_(compute_.device),
      encoder_(model),
      mlm_head_(model),
      measures_{{"mlm_loss", 1}, {"mlm_accuracy"}, {"context_gain"}},
      mask_(mask),
      unigram_losses_(at::tensor(unigram_losses).to(compute_.device)) {
  if (model.config.pair_head()) {
    pair_head_.emplace(model);
    measures_.insert(measures_.end(), {{"pair_loss", 1}, {"pair_accuracy"}});
  }
}

std::vector<int32_t> Pretraining::ShowsMask(const Batch& batch) const {
  std::vector<int32_t> shows(batch.target_rows.size());
  for (size_t i = 0; i < shows.size(); ++i) {
    shows[i] = batch.target_ids[i] != kNoLabel && batch.ids[batch.target_rows[i]] == mask_ ? 1 : 0;
  }
  return shows;
}

void Pretraining::Count(const Batch& batch, std::span<uint64_t> counts) const {
  for (const Index i : {kMlmLoss, kMlmAccuracy}) counts[i] += CountLabels(batch.target_ids);
  counts[kContextGain] += std::ranges::count(ShowsMask(batch), 1);
  if (!pair_head_) return;
  for (const Index i : {kPairLoss, kPairAccuracy}) counts[i] += CountLabels(batch.pair_labels);
}

at::Tensor Pretraining::Predict(const Batch& batch) {
  Pass pass(compute_, workspace_, batch, /*training=*/false);
  return mlm_head_.Logits(pass, encoder_.Forward(pass)).softmax(1);
}

at::Tensor Pretraining::Run(const Batch& batch, std::span<const uint64_t> step_counts) {
  Pass pass(compute_, workspace_, batch, /*training=*/!step_counts.empty());
  const at::Tensor hidden = encoder_.Forward(pass);
  const at::Tensor dhidden =
      pass.training() ? pass.New(hidden.size(0), hidden.size(1)).zero_() : at::Tensor();
  const auto gradient_of = [&](Index loss) -> LossGradient {
    return {pass.training() ? 1.0 / static_cast<double>(step_counts[loss]) : 0, dhidden};
  };
  at::Tensor sums = at::zeros({std::ssize(measures_)}, hidden.options().dtype(at::kDouble));
  const auto record = [&](Index i, const at::Tensor& values) { sums[i] = values.sum(at::kDouble); };

  if (CountLabels(batch.target_ids) > 0) {
    const auto temporaries = pass.Temporaries();
    const Scores scores = mlm_head_.Score(pass, hidden, gradient_of(kMlmLoss));
    record(kMlmLoss, scores.loss);
    record(kMlmAccuracy, scores.correct);
    const at::Tensor baseline =
        unigram_losses_.index_select(0, pass.Upload(batch.target_ids).clamp_min(0));
    record(kContextGain, baseline.sub(scores.loss).mul(pass.Upload(ShowsMask(batch))));
  }
  if (pair_head_ && CountLabels(batch.pair_labels) > 0) {
    const auto temporaries = pass.Temporaries();
    const Scores scores = pair_head_->Score(pass, hidden, gradient_of(kPairLoss));
    record(kPairLoss, scores.loss);
    record(kPairAccuracy, scores.correct);
  }
  if (pass.training()) encoder_.Backward(pass, dhidden);
  return sums;
}

}  // namespace drover
