#pragma once

#include "optim/compute.h"

namespace drover {

// By row, in fp32. Both are zero in a row without a label.
struct Scores {
  at::Tensor loss;
  at::Tensor correct;  // 1 if the label has the highest logit.
};

// Scores fp32 `logits` against int32 `labels`, of which a negative one means none. If `gradient` is
// defined, it receives the gradient of `scale` times the summed loss.
void CrossEntropy(const Compute& compute, const at::Tensor& logits, const at::Tensor& labels,
                  const Scores& scores, double scale, const at::Tensor& gradient);

}  // namespace drover
