// The GPU kernel of CosineDistance in trainer/kernels/teacher_losses.h. The KL divergence is fused
// with cross entropy, in trainer/kernels/loss_gpu.h.
#pragma once

#include "device/matrix.h"
#include "trainer/kernels/arithmetic.h"

namespace drover::gpu {

// Computes 1 - cos(student, teacher) for each row, with one thread block per row.
//   student, teacher  [rows, width]
//   gradient          [rows, width], or undefined; `scale` times the distance's gradient with
//                     respect to `student` is accumulated into it
//   counted           [rows]; a row with 0 gets a distance of 0 and no gradient
//   distances         [rows]; overwritten
template <typename M>
struct CosineKernel {
  static constexpr int kMaxThreads = 256;
  M student, teacher, gradient;
  const int32_t* counted;
  float scale;
  float* distances;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const int64_t row = block.index();
    if (counted[row] == 0) {
      if (block.thread() == 0) distances[row] = 0;
      return;
    }
    FloatArray<3> sums{};
    ForEachThreadPack(block, student.width, [&](int column) {
      const FloatPack s = student.Load(row, column);
      const FloatPack t = teacher.Load(row, column);
      DROVER_EACH(i) {
        sums[0] += s[i] * s[i];
        sums[1] += t[i] * t[i];
        sums[2] += s[i] * t[i];
      }
    });
    sums = block.Sum(sums);
    const float student_squares = sums[0] + kCosineEpsilon;
    const float t_factor = 1 / std::sqrt(student_squares * (sums[1] + kCosineEpsilon));
    const float cosine = sums[2] * t_factor;
    const float s_factor = cosine / student_squares;
    if (block.thread() == 0) distances[row] = 1 - cosine;
    ForEachThreadPack(block, gradient.width, [&](int column) {
      const FloatPack s = student.Load(row, column);
      const FloatPack t = teacher.Load(row, column);
      FloatPack grad = gradient.Load(row, column);
      DROVER_EACH(i) grad[i] += scale * ((s[i] * s_factor) - (t[i] * t_factor));
      gradient.Store(row, column, grad);
    });
  }
};

}  // namespace drover::gpu
