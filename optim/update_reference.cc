// The optimizer's reference backend, in plain ATen calls.
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>

#include "optim/update.h"

namespace drover {
namespace {

class ReferenceBackend final : public Updater {
 public:
  ReferenceBackend(Parameters& parameters, const Moments& moments)
      : parameters_(parameters), moments_(moments) {}

  at::Tensor GradientNorm() override {
    // Without a gradient, a frozen tensor's moments stay zero, and so does its update.
    for (const TensorSpec& spec : parameters_.specs()) {
      if (spec.frozen) PartOf(parameters_.gradients(), spec).zero_();
    }
    return at::linalg_vector_norm(parameters_.gradients()).to(at::kDouble);
  }

  at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) override {
    const at::Tensor& gradients = parameters_.gradients();
    at::Tensor ratios = at::ones({std::ssize(parameters_.specs())}, gradients.device());
    if (scale.isnan().item<bool>()) return ratios;
    gradients.mul_(scale);
    for (int64_t i = 0; i < ratios.numel(); ++i) {
      const TensorSpec& spec = parameters_.specs()[i];
      if (rule.use_muon && IsMuonMatrix(spec)) {
        FindMomentum(rule, spec);
      } else {
        UpdateTensor(rule, spec, ratios[i]);
      }
    }
    parameters_.RefreshComputeWeights();
    return ratios;
  }

  void UpdateMuonMatrices(const UpdateRule& rule, const at::Tensor& scale) override {
    if (scale.isnan().item<bool>()) return;
    for (const TensorSpec& spec : parameters_.specs()) {
      if (!IsMuonMatrix(spec)) continue;
      PartOf(parameters_.weights(), spec)
          .sub_(PartOf(parameters_.gradients(), spec), rule.learning_rate);
    }
    parameters_.RefreshComputeWeights();
  }

 private:
  void FindMomentum(const UpdateRule& rule, const TensorSpec& spec) const {
    const at::Tensor gradient = PartOf(parameters_.gradients(), spec);
    const at::Tensor momentum = PartOf(moments_.first, spec);
    momentum.lerp_(gradient, rule.one_minus_momentum);
    gradient.lerp_(momentum, rule.momentum);
    const at::Tensor weight = PartOf(parameters_.weights(), spec);
    weight.sub_(weight, rule.learning_rate * rule.decay);
  }

  // Applies AdamW, or LAMB, which also sets the scalar `ratio`.
  void UpdateTensor(const UpdateRule& rule, const TensorSpec& spec, const at::Tensor& ratio) const {
    const at::Tensor weight = PartOf(parameters_.weights(), spec);
    const at::Tensor gradient = PartOf(parameters_.gradients(), spec);
    const at::Tensor first = PartOf(moments_.first, spec);
    const at::Tensor second = PartOf(moments_.second, spec);
    first.mul_(rule.beta1).add_(gradient, rule.one_minus_beta1);
    second.mul_(rule.beta2).addcmul_(gradient, gradient, rule.one_minus_beta2);

    // The gradient is no longer needed, so its memory is reused for the update direction u.
    const at::Tensor& direction = gradient.copy_(second);
    direction.mul_(rule.second_correction).sqrt_().add_(rule.epsilon).reciprocal_();
    direction.mul_(first).mul_(rule.first_correction);
    if (IsDecayed(spec)) direction.add_(weight, rule.decay);
    if (IsDecayed(spec) && rule.use_trust_ratio) {
      const at::Tensor weight_norm = at::linalg_vector_norm(weight);
      const at::Tensor direction_norm = at::linalg_vector_norm(direction);
      ratio.copy_(at::where(weight_norm.gt(0).logical_and(direction_norm.gt(0)),
                            weight_norm.div(direction_norm), ratio));
      direction.mul_(ratio);
    }
    weight.sub_(direction, rule.learning_rate);
  }

  Parameters& parameters_;
  const Moments& moments_;
};

}  // namespace

std::unique_ptr<Updater> MakeReferenceUpdater(Parameters& parameters, const Moments& moments) {
  return std::make_unique<ReferenceBackend>(parameters, moments);
}

}  // namespace drover
