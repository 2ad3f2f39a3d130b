#include "trainer/model/workspace.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "common/ranges.h"

namespace drover {

at::Tensor Workspace::New(at::IntArrayRef shape, at::ScalarType dtype) {
  // With no tensor in use, the block can be exchanged for one with room for the peak and a margin.
  if (used_ == 0 && peak_ > block_.numel()) {
    block_.reset();
    block_ = at::empty({peak_ + (peak_ / 8)}, at::device(device_).dtype(at::kByte));
  }
  const auto bytes = static_cast<int64_t>(c10::multiply_integers(shape) * at::elementSize(dtype));
  const int64_t offset = used_;
  used_ += RoundUp(bytes + 1, 256);
  peak_ = std::max(peak_, used_);
  if (used_ > block_.numel()) return at::empty(shape, at::device(device_).dtype(dtype));
  return block_.narrow(0, offset, bytes).view(dtype).view(shape);
}

}  // namespace drover
