#pragma once

#include <initializer_list>

#include "device/launch.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover {

// The host's side of the column sums in tiles_gpu.h.
class ColumnSums {
 public:
  // For a kernel of `strips` strips, whose sums are for `totals`: one to three fp32 rows of one
  // width. The last may be undefined, and is then left out.
  ColumnSums(int64_t strips, std::initializer_list<at::Tensor> totals);

  // Where that kernel writes.
  StripSums strip_sums() const { return ViewOf(strip_sums_); }

  // Call after launching it.
  void AddToTotals() const;

 private:
  c10::SmallVector<Matrix, 3> totals_;
  at::Tensor strip_sums_;
};

}  // namespace drover
