#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>
#include <vector>

#include "common/tensor_spec.h"

namespace drover {

// Views of one tensor in each of the flat buffers.
struct Parameter {
  at::Tensor weight;    // fp32. Undefined for a matrix of a 16-bit model that does not train.
  at::Tensor rounded;   // The weight in the precision that products use.
  at::Tensor gradient;  // fp32. Undefined in a model that does not train.
};

enum class Gradients : uint8_t { kKept, kNone };

// A model's weights and gradients, each in one flat buffer, so that one call can reduce, update or
// save them all. They start at zero. A 16-bit model that does not train keeps fp32 only where it is
// read: in embeddings, biases and norms.
class Parameters {
 public:
  // Each buffer's storage has this many zeros after its end, which a padded view may reach.
  static constexpr int64_t kSlack = 8;

  Parameters(std::vector<TensorSpec> specs, at::Device device, at::ScalarType product_type,
             Gradients gradients = Gradients::kKept);

  // The tensor `name`, which must exist. With `stacked` above 1, the view also spans the following
  // tensors of the same shape, joined along their first dimension.
  Parameter Get(std::string_view name, int64_t stacked = 1) const;

  // Copies fp32 `values`, from any device, into both precisions of the tensor `name`.
  void Set(std::string_view name, const at::Tensor& values);

  // Call after changing weights().
  void RefreshComputeWeights();

  const std::vector<TensorSpec>& specs() const { return specs_; }
  // Laid out by specs(), except in a 16-bit model that does not train.
  const at::Tensor& weights() const { return weights_; }
  const at::Tensor& rounded() const { return rounded_; }  // weights() itself, in fp32.
  const at::Tensor& gradients() const { return gradients_; }

 private:
  std::vector<TensorSpec> specs_;
  std::vector<int64_t> fp32_offsets_;  // By tensor, in `weights_`. Negative if it is not there.
  at::Tensor weights_;
  at::Tensor rounded_;
  at::Tensor gradients_;
};

}  // namespace drover
