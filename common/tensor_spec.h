// Describes a model's tensors without holding their values, so that it needs no LibTorch.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace drover {

// A tensor's role decides how it is initialised and optimised, so that no code has to match on
// tensor names.
enum class TensorRole : uint8_t { kMatrix, kEmbedding, kBias, kNormGain };

inline int64_t ElementCount(const std::vector<int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// One tensor of a model. `offset` is the index of its first element in the flat buffers that hold
// all tensors end to end.
struct TensorSpec {
  std::string name;
  std::vector<int64_t> shape;
  TensorRole role = TensorRole::kMatrix;
  int64_t offset = 0;
  bool frozen = false;    // Whether the optimizer leaves it as it is, and ignores its gradient.
  bool in_block = false;  // Whether it belongs to an encoder block.

  int64_t size() const { return ElementCount(shape); }
};

// Returns whether the optimizer applies weight decay to the tensor and, in LAMB, a trust ratio.
inline bool IsDecayed(const TensorSpec& spec) {
  return !spec.frozen && (spec.role == TensorRole::kMatrix || spec.role == TensorRole::kEmbedding);
}

// Returns whether Muon orthogonalizes the tensor's updates, instead of leaving it to AdamW.
inline bool IsMuonMatrix(const TensorSpec& spec) {
  return !spec.frozen && spec.in_block && spec.role == TensorRole::kMatrix;
}

}  // namespace drover
