#include "trainer/model/gradient_order.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "artifacts/cost_model.h"
#include "artifacts/tensor_layout.h"

namespace drover {

GradientOrder::GradientOrder(const ModelConfig& model, bool defer) {
  const std::vector<TensorSpec> tensors = ModelTensors(model);
  std::map<std::string, int64_t> offsets;
  for (const TensorSpec& tensor : tensors) offsets[tensor.name] = tensor.offset;

  std::map<int64_t, Part> by_offset;
  int stage = 0;
  by_offset[std::ranges::find_if(tensors, IsOfHead)->offset].stage = stage++;
  const std::vector<BlockUse> schedule = BlockSchedule(model);
  for (auto use = schedule.rbegin(); use != schedule.rend(); ++use, ++stage) {
    const bool among_first = schedule.rend() - use <= FirstBlocksDeferred(std::ssize(schedule));
    const std::string attention = absl::StrCat("attention.", use->attention);
    const std::string ffn = absl::StrCat("ffn.", use->ffn);
    for (const std::string& layer :
         {attention + ".query", attention + ".output", ffn + ".input", ffn + ".output"}) {
      const int64_t offset = offsets.at(layer + ".weight");
      const bool shared = by_offset.contains(offset);
      by_offset[offset] = {.stage = stage, .deferred = defer && (shared || among_first)};
    }
  }
  by_offset[0].stage = stage++;

  int64_t end = tensors.back().offset + tensors.back().size();
  for (auto part = by_offset.rbegin(); part != by_offset.rend(); ++part) {
    part->second.elements = {.begin = part->first, .end = std::exchange(end, part->first)};
    parts_.push_back(part->second);
  }
  // Nothing hides the last part's reduction, so the smallest goes last.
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
