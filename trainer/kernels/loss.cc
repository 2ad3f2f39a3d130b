#include "trainer/kernels/loss.h"

#include <algorithm>
#include <cmath>

#include "device/launch.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/loss_gpu.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

void CrossEntropyReference(const at::Tensor& logits, const at::Tensor& labels, const Scores& scores,
                           double scale, const at::Tensor& grad_logits) {
  const at::Tensor labelled = labels.ge(0).to(at::kFloat);
  const at::Tensor columns = labels.clamp_min(0).to(at::kLong).unsqueeze(1);
  const at::Tensor log_probabilities = logits.log_softmax(1);
  scores.loss.copy_(log_probabilities.gather(1, columns).squeeze(1).neg().mul(labelled));
  scores.correct.copy_(logits.argmax(1).eq(labels));
  if (!grad_logits.defined()) return;
  const at::Tensor& errors = log_probabilities.exp_();
  errors.scatter_(1, columns, errors.gather(1, columns).sub(1));
  grad_logits.copy_(errors.mul_(labelled.mul(scale).unsqueeze(1)));
}

void CrossEntropyOnCpu(const Rows& logits, const int32_t* labels, const Scores& scores, float scale,
                       const std::optional<Rows>& grad_logits) {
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
      const bool beats_lower_ids =
          std::ranges::all_of(values.first(label), [&](float other) { return other < logit; });
      const auto [max, sum] = Exponentiate(values);
      loss[row] = std::log(sum) + (max - logit);
      correct[row] = beats_lower_ids && logit == max ? 1 : 0;
      ScaleRow(scale / sum, values);
      values[label] -= scale;
    }
    if (grad_logits) grad_logits->Write(row, values);
  });
}

// Returns a view of `rows` that includes the padding after each row, up to a whole pack.
at::Tensor WithPadding(const at::Tensor& rows) {
  if (!rows.defined()) return rows;
  return rows.as_strided({rows.size(0), RoundUp(rows.size(1), gpu::kPackSize)}, rows.strides());
}

void CrossEntropyOnGpu(const at::Tensor& logits, const at::Tensor& labels, const Scores& scores,
                       float scale, const at::Tensor& grad_logits, const SoftTargets* teacher) {
  gpu::LogitLossArguments arguments{.classes = static_cast<int>(logits.size(1)),
                                    .labels = labels.const_data_ptr<int32_t>(),
                                    .label_scale = scale,
                                    .loss = scores.loss.data_ptr<float>(),
                                    .correct = scores.correct.data_ptr<float>(),
                                    .temperature = 1};
  const at::Tensor student_logits = WithPadding(logits);
  const at::Tensor teacher_logits =
      WithPadding(teacher != nullptr ? teacher->logits : at::Tensor());
  const at::Tensor grad = WithPadding(grad_logits);
  TORCH_INTERNAL_ASSERT(gpu::ArePacked({student_logits, teacher_logits, grad}));
  gpu::WithPackedType(logits.scalar_type(), [&]<typename M> {
    if (teacher == nullptr) {
      return gpu::LaunchOverRows(
          student_logits, gpu::CrossEntropyKernel<M>{gpu::ViewOf(student_logits), gpu::Matrix(),
                                                     gpu::ViewOf(grad), arguments});
    }
    arguments.counted = teacher->counted.const_data_ptr<int32_t>();
    arguments.temperature = static_cast<float>(teacher->temperature);
    arguments.teacher_scale = static_cast<float>(teacher->scale);
    arguments.divergence = teacher->divergences.data_ptr<float>();
    gpu::LaunchOverRows(student_logits, gpu::DistillationKernel<M>{gpu::ViewOf(student_logits),
                                                                   gpu::ViewOf(teacher_logits),
                                                                   gpu::ViewOf(grad), arguments});
  });
}

}  // namespace

void CrossEntropy(const Compute& compute, const at::Tensor& logits, const at::Tensor& labels,
                  const Scores& scores, double scale, const at::Tensor& grad_logits,
                  const SoftTargets* teacher) {
  if (compute.fast_gpu()) {
    return CrossEntropyOnGpu(logits, labels, scores, static_cast<float>(scale), grad_logits,
                             teacher);
  }
  if (compute.fast_cpu()) {
    CrossEntropyOnCpu(Rows(logits), labels.const_data_ptr<int32_t>(), scores,
                      static_cast<float>(scale),
                      grad_logits.defined() ? std::optional(Rows(grad_logits)) : std::nullopt);
  } else {
    CrossEntropyReference(logits.to(at::kFloat), labels, scores, scale, grad_logits);
  }
  if (teacher == nullptr) return;
  KlDivergence(compute, logits, teacher->logits, teacher->temperature,
               {teacher->counted, teacher->divergences, teacher->scale, grad_logits});
}

}  // namespace drover
