// The distillation losses, which compare each row of a student with the same row of its teacher.
#pragma once

#include <span>

#include "device/compute.h"

namespace drover {

// Selects the rows that a loss applies to, and receives its results.
struct RowLoss {
  at::Tensor counted;  // int32 [rows]. Where it is 0, the loss and its gradient are 0.
  at::Tensor values;   // fp32 [rows]; overwritten with the loss.
  // If `gradient`, [rows, width], is defined, the gradient of scale * sum(values) with respect to
  // the student is accumulated into it.
  double scale = 0;
  at::Tensor gradient;
};

// Computes T² KL(softmax(teacher / T) ‖ softmax(student / T)) for each row of [rows, classes]
// logits, where T is the temperature. On a GPU this runs the reference backend; the fast GPU kernel
// is fused into CrossEntropy in trainer/kernels/loss.h.
void KlDivergence(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                  double temperature, const RowLoss& loss);

// KlDivergence on a CPU, for one row of the student, `s`, and one of the teacher, `t`. Returns the
// loss, overwrites `s` with `scale` times its gradient, and uses `t` as scratch space.
float KlOfRow(std::span<float> s, std::span<float> t, float temperature, float scale);

// Computes 1 - cos(student, teacher) for each row of [rows, width] hidden states.
void CosineDistance(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                    const RowLoss& loss);

}  // namespace drover
