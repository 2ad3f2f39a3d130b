// A top-k over token scores whose result is deterministic when scores tie.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace drover {

// Returns the indices of the `count` highest values in `scores`, best first. `scores` has shape
// [vocabulary] and must be on the CPU. A tie goes to the lowest index, which at::topk does not
// guarantee.
inline std::vector<int64_t> HighestIds(const at::Tensor& scores, int64_t count) {
  const at::Tensor ids =
      scores.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true).contiguous();
  const auto* const first = ids.const_data_ptr<int64_t>();
  return {first, first + std::min(count, ids.numel())};
}

}  // namespace drover
