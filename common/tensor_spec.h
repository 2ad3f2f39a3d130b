#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace drover {

// Decides how a tensor is initialised and optimised, so that nothing matches on names.
enum class TensorRole : uint8_t { kMatrix, kEmbedding, kBias, kNormGain };

inline int64_t ElementCount(const std::vector<int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// One logical tensor of a model, and its place in the flat buffers that hold them all.
struct TensorSpec {
  std::string name;
  std::vector<int64_t> shape;
  TensorRole role = TensorRole::kMatrix;
  int64_t offset = 0;

  int64_t size() const { return ElementCount(shape); }
};

// Whether the optimizer decays it and, in LAMB, gives it a trust ratio.
inline bool IsDecayed(const TensorSpec& spec) {
  return spec.role == TensorRole::kMatrix || spec.role == TensorRole::kEmbedding;
}

}  // namespace drover
