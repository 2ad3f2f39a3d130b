#include "trainer/kernels/loss.h"

#include <cmath>

#include "optim/grid/launch.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/loss_gpu.h"

namespace drover {
namespace {

void CrossEntropyReference(const at::Tensor& logits, const at::Tensor& labels, const Scores& scores,
                           double scale, const at::Tensor& gradient) {
  const at::Tensor labelled = labels.ge(0).to(at::kFloat);
  const at::Tensor columns = labels.clamp_min(0).to(at::kLong).unsqueeze(1);
  const at::Tensor log_probabilities = logits.log_softmax(1);
  scores.loss.copy_(log_probabilities.gather(1, columns).squeeze(1).neg().mul(labelled));
  scores.correct.copy_(logits.gather(1, columns).squeeze(1).eq(logits.amax(1)).mul(labelled));
  if (!gradient.defined()) return;
  const at::Tensor& errors = log_probabilities.exp_();
  errors.scatter_(1, columns, errors.gather(1, columns).sub(1));
  gradient.copy_(errors.mul_(labelled.mul(scale).unsqueeze(1)));
}

void CrossEntropyOnCpu(const Rows& logits, const int32_t* labels, const Scores& scores, float scale,
                       const std::optional<Rows>& gradient) {
  auto* const loss = scores.loss.data_ptr<float>();
  auto* const correct = scores.correct.data_ptr<float>();
  ForEachRow(logits, [&](int64_t row, std::span<float> values, std::span<float> /*unused*/) {
    const int32_t label = labels[row];
    if (label < 0) {
      loss[row] = correct[row] = 0;
      std::ranges::fill(values, 0);
    } else {
      logits.Read(row, values);
      const float logit = values[label];
      const auto [max, sum] = Exponentiate(values);
      loss[row] = std::log(sum) + (max - logit);
      correct[row] = logit == max ? 1 : 0;
      ScaleRow(scale / sum, values);
      values[label] -= scale;
    }
    if (gradient) gradient->Write(row, values);
  });
}

}  // namespace

void CrossEntropy(const Compute& compute, const at::Tensor& logits, const at::Tensor& labels,
                  const Scores& scores, double scale, const at::Tensor& gradient) {
  if (compute.fast_cpu()) {
    CrossEntropyOnCpu(Rows(logits), labels.const_data_ptr<int32_t>(), scores,
                      static_cast<float>(scale),
                      gradient.defined() ? std::optional(Rows(gradient)) : std::nullopt);
  } else if (compute.fast_gpu()) {
    LaunchOverRows(logits, CrossEntropyKernel{
                               ViewOf(logits), ViewOf(gradient), labels.const_data_ptr<int32_t>(),
                               static_cast<float>(scale), scores.loss.data_ptr<float>(),
                               scores.correct.data_ptr<float>()});
  } else {
    CrossEntropyReference(logits, labels, scores, scale, gradient);
  }
}

}  // namespace drover
