#include "optim/parameters.h"

#include <ATen/ops/zeros.h>

#include <algorithm>

namespace drover {

namespace {

at::Tensor NewBuffer(const std::vector<TensorSpec>& specs, at::Device device, at::ScalarType type) {
  const int64_t size = specs.back().offset + specs.back().size();
  return at::zeros({size + Parameters::kSlack}, at::device(device).dtype(type)).narrow(0, 0, size);
}

}  // namespace

Parameters::Parameters(std::vector<TensorSpec> specs, at::Device device,
                       at::ScalarType product_type, Gradients gradients)
    : specs_(std::move(specs)),
      weights_(NewBuffer(specs_, device, at::kFloat)),
      rounded_(product_type == at::kFloat ? weights_ : NewBuffer(specs_, device, product_type)),
      gradients_(gradients == Gradients::kKept ? NewBuffer(specs_, device, at::kFloat)
                                               : at::Tensor()) {}

Parameter Parameters::Get(std::string_view name, int64_t stacked) const {
  const auto spec = std::ranges::find(specs_, name, &TensorSpec::name);
  TORCH_INTERNAL_ASSERT(spec != specs_.end(), "no tensor ", name);
  std::vector<int64_t> shape = spec->shape;
  shape[0] *= stacked;
  const auto view = [&](const at::Tensor& flat) {
    return flat.defined() ? flat.narrow(0, spec->offset, ElementCount(shape)).view(shape) : flat;
  };
  return {.weight = view(weights_), .rounded = view(rounded_), .gradient = view(gradients_)};
}

void Parameters::RefreshRounded() {
  if (!rounded_.is_same(weights_)) rounded_.copy_(weights_);
}

}  // namespace drover
