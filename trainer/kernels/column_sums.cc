#include "trainer/kernels/column_sums.h"

#include <ATen/ops/empty.h>

#include "trainer/kernels/column_sums_gpu.h"

namespace drover::gpu {

ColumnSums::ColumnSums(int64_t strips, std::initializer_list<at::Tensor> totals) {
  for (const at::Tensor& total : totals) {
    if (total.defined()) totals_.push_back(ViewOf(total));
  }
  const int64_t width = std::ssize(totals_) * RoundUp(totals_[0].width, kPackSize);
  strip_sums_ = at::empty({strips, width}, totals.begin()->options());
}

void ColumnSums::AddToTotals() const {
  const auto strips = static_cast<int>(strip_sums_.size(0));
  if (strips == 0) return;
  const auto total = [&](size_t i) { return i < totals_.size() ? totals_[i] : Matrix(); };
  Launch(
      strip_sums_.device(),
      {strip_sums_.size(1) / kPackSize, ThreadsFor<ColumnTotalsKernel>(strips)},
      ColumnTotalsKernel{strip_sums(), strips, static_cast<int>(CeilDiv(total(0).width, kPackSize)),
                         total(0), total(1), total(2)});
}

}  // namespace drover::gpu
