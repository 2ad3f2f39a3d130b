// Softmax cross entropy fused with its gradient, the accuracy and, for distillation, the KL
// divergence from a teacher.
#pragma once

#include "device/compute.h"

namespace drover {

// The per-row results of CrossEntropy, each fp32 [rows]. Both are 0 for a row without a label.
struct Scores {
  at::Tensor loss;
  // 1 if the label is the argmax of the logits, and otherwise 0. A tie goes to the lowest class id.
  at::Tensor correct;
};

// Asks CrossEntropy to also compute T² KL(softmax(teacher / T) ‖ softmax(student / T)) for each
// row, where T is the temperature.
struct SoftTargets {
  // The teacher's logits, with the shape, dtype and padding of the student's.
  at::Tensor logits;
  double temperature = 1;
  at::Tensor counted;      // int32 [rows]. Where it is 0, the divergence and its gradient are 0.
  at::Tensor divergences;  // fp32 [rows]; overwritten with the result.
  // The weight of the summed divergence in the gradient.
  double scale = 0;
};

// Computes loss = -log softmax(logits)[label] for each row, and optionally the gradient.
//   logits       [rows, classes]
//   labels       int32 [rows]; a negative label means that the row has none
//   scores       overwritten
//   grad_logits  [rows, classes], or undefined; overwritten with the gradient of
//                scale * sum(loss) + teacher->scale * sum(divergences)
//   teacher      null for cross entropy alone
//
// For the GPU backend, `logits` and `grad_logits` must have the same dtype and a row stride of
// PaddedWidth(classes), and may be the same tensor. The padding of `grad_logits` is set to zero.
void CrossEntropy(const Compute& compute, const at::Tensor& logits, const at::Tensor& labels,
                  const Scores& scores, double scale, const at::Tensor& grad_logits,
                  const SoftTargets* teacher = nullptr);

}  // namespace drover
