#include "trainer/objective/masked_lm.h"

#include <ATen/ops/tensor.h>

#include <algorithm>

namespace drover {

MaskedLm::MaskedLm(const Model& model, TokenId mask, const std::vector<float>& unigram_losses,
                   double mlm_weight)
    : EncoderObjective(model, {{"mlm_loss", mlm_weight}, {"mlm_accuracy"}, {"context_gain"}}),
      mlm_head_(model),
      mask_(mask),
      unigram_losses_(at::tensor(unigram_losses).to(model.compute.device)) {}

uint64_t MaskedLm::CountLabels(const std::vector<int32_t>& labels) {
  return labels.size() - std::ranges::count(labels, kNoLabel);
}

std::vector<int32_t> MaskedLm::LabelledRows(std::vector<int32_t> rows,
                                            const std::vector<int32_t>& labels) {
  rows.resize(labels.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    if (labels[i] == kNoLabel) rows[i] = -1;
  }
  return rows;
}

void MaskedLm::SetUnigramLosses(const std::vector<float>& losses) {
  unigram_losses_ = at::tensor(losses).to(unigram_losses_.device());
}

std::vector<int32_t> MaskedLm::IsMaskToken(const Batch& batch) const {
  std::vector<int32_t> is_mask(batch.target_rows.size());
  for (size_t i = 0; i < is_mask.size(); ++i) {
    is_mask[i] =
        batch.target_ids[i] != kNoLabel && batch.ids[batch.target_rows[i]] == mask_ ? 1 : 0;
  }
  return is_mask;
}

void MaskedLm::Count(const Batch& batch, bool /*training*/, std::span<uint64_t> counts) const {
  for (const MlmMetric i : {kMlmLoss, kMlmAccuracy}) counts[i] += CountLabels(batch.target_ids);
  if (reports_context_gain_) counts[kContextGain] += std::ranges::count(IsMaskToken(batch), 1);
}

at::Tensor MaskedLm::Predict(const Batch& batch) {
  Pass pass = ForwardPass(batch);
  const at::Tensor states = encoder_.Forward(pass, pass.Upload(batch.target_rows));
  return mlm_head_.Logits(pass, mlm_head_.Features(pass, states)).softmax(1);
}

void MaskedLm::RecordMlm(const LossContext& context, const Scores& scores) const {
  const Pass& pass = context.pass;
  const Batch& batch = pass.batch();
  if (batch.target_ids.empty()) return;
  const auto targets = [&] { return LabelledRows(batch.target_rows, batch.target_ids); };
  context.Record(kMlmLoss, scores.loss, targets);
  context.Record(kMlmAccuracy, scores.correct, targets);
  if (!reports_context_gain_) return;
  const at::Tensor baseline =
      unigram_losses_.index_select(0, pass.Upload(batch.target_ids).clamp_min(0));
  context.Record(kContextGain, baseline.sub(scores.loss).mul(pass.Upload(IsMaskToken(batch))), [&] {
    std::vector<int32_t> rows = targets();
    std::ranges::replace_if(
        rows, [&](int32_t row) { return row >= 0 && batch.ids[row] != mask_; }, -1);
    return rows;
  });
}

}  // namespace drover
