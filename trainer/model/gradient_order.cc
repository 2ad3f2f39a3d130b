#include "trainer/model/gradient_order.h"

#include <algorithm>
#include <map>

#include "artifacts/block_spec.h"
#include "artifacts/cost_model.h"
#include "artifacts/tensor_layout.h"

namespace drover {

GradientOrder::GradientOrder(const ModelConfig& model, bool defer) {
  const std::vector<TensorSpec> tensors = ModelTensors(model);
  std::map<std::string, int64_t> offsets;
  for (const TensorSpec& tensor : tensors) offsets[tensor.name] = tensor.offset;

  std::map<int64_t, Part> by_offset;
  int stage = 0;
  int64_t end = tensors.back().offset + tensors.back().size();
  // A head without weights gets an empty part.
  const auto head = std::ranges::find_if(tensors, IsHeadTensor);
  by_offset[head == tensors.end() ? end : head->offset].stage = stage++;
  const int blocks = BlockCount(model);
  for (int i = blocks - 1; i >= 0; --i, ++stage) {
    const bool among_first = i < FirstBlocksDeferred(blocks);
    const BlockSpec block = SpecOfBlock(model, i);
    for (const auto& [tensor, fused] : block.tensors.entries()) {
      // A part starts at the weight of each GEMM.
      if (tensor.role != TensorRole::kMatrix || fused) continue;
      const int64_t offset = offsets.at(tensor.name);
      const bool shared = by_offset.contains(offset);
      by_offset[offset] = {.stage = stage, .deferred = defer && (shared || among_first)};
    }
  }
  by_offset[0].stage = stage++;  // The embeddings.

  // Each part ends where the next one in the buffer begins.
  for (auto part = by_offset.rbegin(); part != by_offset.rend(); ++part) {
    part->second.elements = {.begin = part->first, .end = std::exchange(end, part->first)};
    parts_.push_back(part->second);
  }
  // Deferred parts go from the largest to the smallest, because no computation is left to overlap
  // with the last part's all-reduce.
  std::ranges::stable_sort(parts_, {}, [](const Part& part) {
    return std::pair(part.deferred, part.deferred ? -part.elements.size() : part.stage);
  });
  for (Part& part : parts_) {
    if (part.deferred) part.stage = stage++;
  }
}

bool GradientOrder::Defers(int64_t offset) const {
  return std::ranges::any_of(
      parts_, [&](const Part& part) { return part.deferred && part.elements.begin == offset; });
}

}  // namespace drover
