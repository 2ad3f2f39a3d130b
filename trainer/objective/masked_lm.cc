#include "trainer/objective/masked_lm.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace drover {

MaskedLm::MaskedLm(const Model& model, TokenId mask, const std::vector<float>& unigram_losses,
                   double mlm_weight)
    : encoder_(model),
      mlm_head_(model),
      measures_{{"mlm_loss", mlm_weight}, {"mlm_accuracy"}, {"context_gain"}},
      compute_(model.compute),
      workspace_(compute_.device),
      mask_(mask),
      unigram_losses_(at::tensor(unigram_losses).to(compute_.device)) {}

uint64_t MaskedLm::CountLabels(const std::vector<int32_t>& labels) {
  return labels.size() - std::ranges::count(labels, kNoLabel);
}

std::vector<int32_t> MaskedLm::ShowsMask(const Batch& batch) const {
  std::vector<int32_t> shows(batch.target_rows.size());
  for (size_t i = 0; i < shows.size(); ++i) {
    shows[i] = batch.target_ids[i] != kNoLabel && batch.ids[batch.target_rows[i]] == mask_ ? 1 : 0;
  }
  return shows;
}

void MaskedLm::Count(const Batch& batch, bool /*training*/, std::span<uint64_t> counts) const {
  for (const Index i : {kMlmLoss, kMlmAccuracy}) counts[i] += CountLabels(batch.target_ids);
  counts[kContextGain] += std::ranges::count(ShowsMask(batch), 1);
}

at::Tensor MaskedLm::Predict(const Batch& batch) {
  Pass pass(compute_, workspace_, batch);
  const at::Tensor states = encoder_.Forward(pass, pass.Upload(batch.target_rows));
  return mlm_head_.Logits(pass, mlm_head_.Features(pass, states)).softmax(1);
}

at::Tensor MaskedLm::Run(const Batch& batch, std::span<const uint64_t> step_counts,
                         const Training* how) {
  Round round{
      .pass = Pass(compute_, workspace_, batch, how),
      .sums = at::zeros({std::ssize(measures_)}, at::device(compute_.device).dtype(at::kDouble)),
      .scales = std::vector<double>(measures_.size())};
  for (size_t i = 0; i < step_counts.size(); ++i) {
    round.scales[i] = how->loss_scale * measures_[i].loss_weight /
                      std::max(1.0, static_cast<double>(step_counts[i]));
  }
  Learn(round);
  return round.sums;
}

void MaskedLm::RecordMlm(const Round& round, const Scores& scores) const {
  const Pass& pass = round.pass;
  if (pass.batch().target_ids.empty()) return;
  round.Record(kMlmLoss, scores.loss);
  round.Record(kMlmAccuracy, scores.correct);
  const at::Tensor baseline =
      unigram_losses_.index_select(0, pass.Upload(pass.batch().target_ids).clamp_min(0));
  round.Record(kContextGain, baseline.sub(scores.loss).mul(pass.Upload(ShowsMask(pass.batch()))));
}

}  // namespace drover
