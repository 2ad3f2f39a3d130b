// Integer arithmetic for dividing work.
#pragma once

#include <cstdint>

namespace drover {

// The half-open interval [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}

// Splits `whole` into `parts` consecutive ranges whose sizes differ by at most one, and returns the
// one at `index`.
inline Range EvenSplit(Range whole, int64_t index, int64_t parts) {
  return {.begin = whole.begin + (whole.size() * index / parts),
          .end = whole.begin + (whole.size() * (index + 1) / parts)};
}

}  // namespace drover
