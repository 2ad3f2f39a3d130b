#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

// A tensor as a file holds it, in row-major order.
struct StoredTensor {
  std::string dtype;  // As safetensors spells it.
  std::vector<int64_t> shape;
  std::string_view bytes;
  std::shared_ptr<const void> owner;  // Keeps `bytes` alive.
  bool mapped = false;                // Whether `bytes` lie in a mapped file.

  // Whether ReadFloats can read it: F32, F16 or BF16.
  bool is_float() const;
  int64_t float_bytes() const { return dtype == "F32" ? 4 : 2; }

  // Fills `values` from element `first` on, which must all be inside the tensor. What it has read
  // of a mapped file does not stay resident, so loading a model does not hold it twice.
  void ReadFloats(int64_t first, std::span<float> values) const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Whether a shape from a file has no negative extent, and few enough elements that counting them
// and their bytes cannot overflow.
bool IsCountable(std::span<const int64_t> shape);

}  // namespace drover
