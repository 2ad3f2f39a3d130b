#pragma once

#include "device/matrix.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

// CosineDistance of teacher_losses.h, with a thread block for each row.
template <typename M>
struct CosineKernel {
  static constexpr int kMaxThreads = 256;
  M student, teacher, gradient;
  const int32_t* counted;
  float scale;
  float* distances;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const int64_t row = block.index();
    if (counted[row] == 0) {
      if (block.thread() == 0) distances[row] = 0;
      return;
    }
    Values<3> sums{};
    ForOwnPacks(block, student.width, [&](int column) {
      const Floats s = student.Load(row, column);
      const Floats t = teacher.Load(row, column);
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
    ForOwnPacks(block, gradient.width, [&](int column) {
      const Floats s = student.Load(row, column);
      const Floats t = teacher.Load(row, column);
      Floats grad = gradient.Load(row, column);
      DROVER_EACH(i) grad[i] += scale * ((s[i] * s_factor) - (t[i] * t_factor));
      gradient.Store(row, column, grad);
    });
  }
};

}  // namespace drover
