// Losses between a student's rows and a teacher's.
#pragma once

#include "device/compute.h"

namespace drover {

// Where a loss applies, and where its results go.
struct RowLoss {
  at::Tensor counted;  // int32, by row. Where it is 0, so are the loss and its gradient.
  at::Tensor values;   // fp32, by row: is set to the loss.
  // If `gradient` is defined, that of `scale` times the summed loss is added to it.
  double scale = 0;
  at::Tensor gradient;
};

// T² KL(softmax(teacher / T) ‖ softmax(student / T)), of logits. A GPU's fast form is part of
// CrossEntropy.
void KlDivergence(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                  double temperature, const RowLoss& loss);

// 1 − cos(student, teacher).
void CosineDistance(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                    const RowLoss& loss);

}  // namespace drover
