#include "optim/parameters.h"

#include <ATen/ops/zeros.h>

#include <algorithm>

namespace drover {

namespace {

// Tensors are omitted from the fp32 buffer in multiples of this many elements, which keeps the
// tensors after them aligned.
constexpr int64_t kAlignment = 64;

at::Tensor NewBuffer(int64_t size, at::Device device, at::ScalarType type) {
  return at::zeros({size + Parameters::kTailPadding}, at::device(device).dtype(type))
      .narrow(0, 0, size);
}

}  // namespace

Parameters::Parameters(std::vector<TensorSpec> specs, at::Device device,
                       at::ScalarType compute_dtype, Gradients gradients)
    : specs_(std::move(specs)) {
  const bool keeps_matrices = compute_dtype == at::kFloat || gradients == Gradients::kKept;
  int64_t omitted = 0;
  for (const TensorSpec& spec : specs_) {
    const bool kept = keeps_matrices || spec.role != TensorRole::kMatrix;
    fp32_offsets_.push_back(kept ? spec.offset - omitted : -1);
    if (!kept) omitted += spec.size() / kAlignment * kAlignment;
  }
  const int64_t size = specs_.back().offset + specs_.back().size();
  weights_ = NewBuffer(size - omitted, device, at::kFloat);
  compute_weights_ =
      compute_dtype == at::kFloat ? weights_ : NewBuffer(size, device, compute_dtype);
  if (gradients == Gradients::kKept) gradients_ = NewBuffer(size, device, at::kFloat);
}

Parameter Parameters::Get(std::string_view name, int64_t stacked) const {
  const auto spec = std::ranges::find(specs_, name, &TensorSpec::name);
  TORCH_INTERNAL_ASSERT(spec != specs_.end(), "no tensor ", name);
  std::vector<int64_t> shape = spec->shape;
  shape[0] *= stacked;
  const auto view = [&](const at::Tensor& flat, int64_t offset) {
    if (!flat.defined() || offset < 0) return at::Tensor();
    return flat.narrow(0, offset, ElementCount(shape)).view(shape);
  };
  return {.weight = view(weights_, fp32_offsets_[spec - specs_.begin()]),
          .compute_weight = view(compute_weights_, spec->offset),
          .gradient = view(gradients_, spec->offset)};
}

void Parameters::Set(std::string_view name, const at::Tensor& values) {
  const Parameter parameter = Get(name);
  if (parameter.weight.defined()) parameter.weight.copy_(values);
  if (!compute_weights_.is_same(weights_)) parameter.compute_weight.copy_(values);
}

void Parameters::RefreshComputeWeights() {
  if (!compute_weights_.is_same(weights_)) compute_weights_.copy_(weights_);
}

}  // namespace drover
