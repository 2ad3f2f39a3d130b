// The flat buffers that hold a model's master weights, compute weights and gradients.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>
#include <vector>

#include "common/tensor_spec.h"

namespace drover {

// One parameter tensor, as views of the same shape into each of the flat buffers.
struct Parameter {
  // The fp32 master weight. Undefined for a weight matrix of a frozen 16-bit model.
  at::Tensor weight;
  // The weight in the compute dtype, which GEMMs read. In an fp32 model it is `weight` itself.
  at::Tensor compute_weight;
  // The fp32 gradient, which backward passes accumulate into. Undefined in a frozen model.
  at::Tensor gradient;
};

// Returns the view of the tensor `spec` in a flat buffer.
inline at::Tensor PartOf(const at::Tensor& flat, const TensorSpec& spec) {
  return flat.narrow(0, spec.offset, spec.size()).view(spec.shape);
}

// Whether a model has a gradient buffer. A model without one, such as a teacher, is frozen.
enum class Gradients : uint8_t { kKept, kNone };

// Holds a model's fp32 master weights, its compute weights and its fp32 gradients, each in one flat
// buffer, so that one call can all-reduce, update or save them. All start at zero. A frozen 16-bit
// model keeps master weights only where kernels read them: for embeddings, biases and norms.
class Parameters {
 public:
  // Each buffer's storage ends with this many extra zeros, so that a view which is padded for
  // alignment may reach past the last tensor.
  static constexpr int64_t kTailPadding = 8;

  Parameters(std::vector<TensorSpec> specs, at::Device device, at::ScalarType compute_dtype,
             Gradients gradients = Gradients::kKept);

  // Returns the tensor `name`, which must exist. With `stacked` above 1, the views span that many
  // consecutive tensors of the same shape, joined along dimension 0, as for a fused QKV projection.
  Parameter Get(std::string_view name, int64_t stacked = 1) const;

  // Copies fp32 `values`, from any device, into the master and compute weights of the tensor
  // `name`.
  void Set(std::string_view name, const at::Tensor& values);

  // Rounds the master weights into the compute weights. Call it after writing to weights().
  void RefreshComputeWeights();

  const std::vector<TensorSpec>& specs() const { return specs_; }
  // The flat master weights. Tensors are at the offsets in specs(), except in a frozen 16-bit
  // model.
  const at::Tensor& weights() const { return weights_; }
  // The flat compute weights. In an fp32 model they are weights() itself.
  const at::Tensor& compute_weights() const { return compute_weights_; }
  const at::Tensor& gradients() const { return gradients_; }

 private:
  std::vector<TensorSpec> specs_;
  // The offset of each tensor in `weights_`, or -1 if it has no master weight.
  std::vector<int64_t> fp32_offsets_;
  at::Tensor weights_;
  at::Tensor compute_weights_;
  at::Tensor gradients_;
};

}  // namespace drover
