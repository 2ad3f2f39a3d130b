#include "trainer/model/workspace.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "common/ranges.h"

namespace drover {
namespace {

constexpr int64_t kAlignment = 256;
constexpr int64_t kMinChunkBytes = 64 << 20;

}  // namespace

at::Tensor Workspace::New(at::IntArrayRef shape, at::ScalarType dtype) {
  const auto bytes = static_cast<int64_t>(c10::multiply_integers(shape) * at::elementSize(dtype));
  while (top_.chunk < chunks_.size() && top_.offset + bytes > chunks_[top_.chunk].numel()) {
    top_ = {.chunk = top_.chunk + 1};
  }
  if (top_.chunk == chunks_.size()) {
    // Each chunk is at least an eighth of the total so far. That keeps the chunks few, which limits
    // the space wasted at their ends.
    const int64_t size = RoundUp(std::max({bytes, capacity_ / 8, kMinChunkBytes}), kAlignment);
    chunks_.push_back(at::empty({size}, at::device(device_).dtype(at::kByte)));
    capacity_ += size;
  }
  const at::Tensor memory = chunks_[top_.chunk].narrow(0, top_.offset, bytes);
  top_.offset += RoundUp(bytes, kAlignment);
  return memory.view(dtype).view(shape);
}

}  // namespace drover
