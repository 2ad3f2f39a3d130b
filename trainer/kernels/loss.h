#pragma once

#include "device/compute.h"

namespace drover {

// By row, in fp32. Both are zero in a row without a label.
struct Scores {
  at::Tensor loss;
  at::Tensor correct;  // 1 if the label is the argmax. A tie goes to the lowest id.
};

// A teacher's logits for the same rows, and the KL divergence from them of teacher_losses.h.
struct SoftTargets {
  at::Tensor logits;
  double temperature = 1;
  at::Tensor counted;      // int32, by row. Where it is 0, so are the divergence and its gradient.
  at::Tensor divergences;  // fp32, by row: the result.
  double scale = 0;
};

// Scores [rows, classes] `logits` against int32 `labels`, of which a negative one means none. If
// `gradient` is defined, it receives the gradient of `scale` times the summed loss, plus that of
// any `teacher`'s scale times the summed divergence.
//
// With the GPU's kernels, the logits and the gradient have one type, and rows that are PaddedWidth
// apart. The gradient's padding is set to zero, and it may overwrite `logits` themselves.
void CrossEntropy(const Compute& compute, const at::Tensor& logits, const at::Tensor& labels,
                  const Scores& scores, double scale, const at::Tensor& gradient,
                  const SoftTargets* teacher = nullptr);

}  // namespace drover
