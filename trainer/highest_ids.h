#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace drover {

// The ids of the `count` highest `scores`, which are on the host, best first. A tie goes to the
// lowest id, which topk does not promise.
inline std::vector<int64_t> HighestIds(const at::Tensor& scores, int64_t count) {
  const at::Tensor ids =
      scores.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true).contiguous();
  const auto* const first = ids.const_data_ptr<int64_t>();
  return {first, first + std::min(count, ids.numel())};
}

}  // namespace drover
