#include "trainer/tasks/softmax_loss.h"

#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <cmath>

#include "trainer/kernels/teacher_losses.h"
#include "trainer/model/heads.h"

namespace drover {
namespace {

// The logit that pads a narrow softmax. Unlike -infinity, it gives no NaN in the KL divergence, and
// it stays finite when divided by any allowed temperature.
constexpr double kPaddingLogit = -1e30;

}  // namespace

void SoftmaxTargets::Add(int first, int count, int stride, int label) {
  for (int i = 0; i < max_logits_; ++i) {
    indices_.push_back(i < count ? 1 + first + (i * stride) : 0);
  }
  labels_.push_back(label);
}

TaskLosses SoftmaxTargets::Loss(const TaskLossInputs& inputs) const {
  const Pass& pass = inputs.pass;
  const at::Tensor indices = pass.Upload(indices_);
  // Gathers a head's outputs into logits of shape [softmaxes, max_logits].
  const auto gather = [&](const at::Tensor& outputs) {
    return at::constant_pad_nd(outputs.flatten(), {1, 0}, kPaddingLogit)
        .index_select(0, indices)
        .view({std::ssize(labels_), max_logits_});
  };
  const at::Tensor logits = gather(inputs.outputs);

  Compute reference = pass.compute();
  reference.reference = true;  // These logits are few and in fp32, so they need no fused kernel.
  const at::Tensor labels = pass.Upload(labels_);
  const Scores scores = NewScores(pass, logits.size(0));
  const at::Tensor grad_logits = pass.NewFloats(logits.sizes());
  CrossEntropy(reference, logits, labels, scores, inputs.task_scale, grad_logits);
  TaskLosses losses{.task = scores.loss, .correct = scores.correct};
  if (inputs.class_weights.defined()) {
    const at::Tensor weights = inputs.class_weights.index_select(0, labels);
    losses.task.mul_(weights);
    grad_logits.mul_(weights.unsqueeze(1));
  }
  if (inputs.teacher_outputs.defined()) {
    losses.teacher = pass.NewFloats({logits.size(0)});
    KlDivergence(
        reference, logits, gather(inputs.teacher_outputs), inputs.temperature,
        {labels.new_ones(labels.sizes()), losses.teacher, inputs.teacher_scale, grad_logits});
  }
  if (!pass.training()) return losses;
  // Scatter the gradient back to the outputs. Element 0 collects that of the padding, and is
  // dropped.
  losses.grad_outputs = inputs.outputs.new_zeros({1 + inputs.outputs.numel()})
                            .index_add_(0, indices, grad_logits.flatten())
                            .slice(0, 1)
                            .view(inputs.outputs.sizes());
  return losses;
}

TopClass TopClassOf(std::span<const float> logits) {
  const int top = static_cast<int>(std::ranges::max_element(logits) - logits.begin());
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - logits[top]);
  return {.index = top, .probability = 1 / sum};
}

}  // namespace drover
