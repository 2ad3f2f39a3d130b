#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace drover {

// Whether a shape from a file is one that can be counted without overflow.
inline bool IsPlausible(const std::vector<int64_t>& shape) {
  double elements = 1;
  for (const int64_t extent : shape)
    elements *= extent < 0 ? INFINITY : std::max(1.0, static_cast<double>(extent));
  return elements < 0x1p56;
}

}  // namespace drover
