#include "trainer/model/workspace.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "common/ranges.h"

namespace drover {
namespace {

constexpr int64_t kAlignment = 256;
constexpr int64_t kSmallestBlock = 64 << 20;

}  // namespace

at::Tensor Workspace::New(at::IntArrayRef shape, at::ScalarType dtype) {
  const auto bytes = static_cast<int64_t>(c10::multiply_integers(shape) * at::elementSize(dtype));
  while (top_.block < blocks_.size() && top_.offset + bytes > blocks_[top_.block].numel()) {
    top_ = {.block = top_.block + 1};
  }
  if (top_.block == blocks_.size()) {
    // Growing by an eighth keeps the blocks few, and so too their unused ends.
    const int64_t size = RoundUp(std::max({bytes, capacity_ / 8, kSmallestBlock}), kAlignment);
    blocks_.push_back(at::empty({size}, at::device(device_).dtype(at::kByte)));
    capacity_ += size;
  }
  const at::Tensor memory = blocks_[top_.block].narrow(0, top_.offset, bytes);
  top_.offset += RoundUp(bytes, kAlignment);
  return memory.view(dtype).view(shape);
}

}  // namespace drover
