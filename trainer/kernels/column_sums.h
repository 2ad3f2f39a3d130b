// Deterministic column sums on a GPU, such as a bias's gradient, in two launches and without
// atomics.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include <initializer_list>

#include "device/launch.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Owns the buffer into which a kernel writes the column sums of each strip of rows, and launches
// the second kernel, which adds those partial sums to the totals in a fixed order.
class ColumnSums {
 public:
  // Allocates partial sums for `strips` strips. `totals` are one to three fp32 vectors of the same
  // width to accumulate into. The last may be undefined, and is then left out.
  ColumnSums(int64_t strips, std::initializer_list<at::Tensor> totals);

  // The buffer that the first kernel must fill: fp32 [strips, totals * width padded to whole
  // packs].
  StripSums strip_sums() const { return ViewOf(strip_sums_); }

  // Accumulates the partial sums into the totals. Call it after launching the first kernel.
  void AddToTotals() const;

 private:
  c10::SmallVector<Matrix, 3> totals_;
  at::Tensor strip_sums_;
};

}  // namespace drover::gpu
