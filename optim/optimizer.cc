#include "optim/optimizer.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

namespace drover {

Optimizer::Optimizer(OptimizerConfig config, const Compute& compute, Parameters& parameters)
    : config_(std::move(config)),
      parameters_(parameters),
      moments_{.first = at::zeros_like(parameters.weights()),
               .second = at::zeros_like(parameters.weights())},
      updater_((compute.fast_cpu()   ? MakeCpuUpdater
                : compute.fast_gpu() ? MakeGpuUpdater
                                     : MakeReferenceUpdater)(parameters, moments_)) {}

UpdateRule Optimizer::RuleFor(double learning_rate, int64_t t) const {
  const auto correction = [&](double beta) {
    return static_cast<float>(config_.bias_correction() ? 1 / (1 - std::pow(beta, t)) : 1);
  };
  return {.use_trust_ratio = config_.name() == OPTIMIZER_NAME_LAMB,
          .use_muon = config_.name() == OPTIMIZER_NAME_MUON,
          .learning_rate = static_cast<float>(learning_rate),
          .beta1 = static_cast<float>(config_.beta1()),
          .beta2 = static_cast<float>(config_.beta2()),
          .one_minus_beta1 = static_cast<float>(1 - config_.beta1()),
          .one_minus_beta2 = static_cast<float>(1 - config_.beta2()),
          .first_correction = correction(config_.beta1()),
          .second_correction = correction(config_.beta2()),
          .epsilon = static_cast<float>(config_.epsilon()),
          .decay = static_cast<float>(config_.weight_decay()),
          .momentum = static_cast<float>(config_.momentum()),
          .one_minus_momentum = static_cast<float>(1 - config_.momentum())};
}

void Optimizer::Update(double learning_rate, int64_t t, double loss_scale,
                       const at::Tensor& losses) {
  norm_ = updater_->GradientNorm().div(loss_scale);
  const double limit = config_.max_grad_norm();
  const at::Tensor clip_divisor = norm_.div(limit > 0 ? limit : INFINITY).clamp_min(1);
  // This is 0 if the norm and the losses are finite, and otherwise NaN. A NaN scale makes the
  // updater skip the step, so the host need not wait for the GPU to decide.
  const at::Tensor nan_unless_finite = (losses.defined() ? norm_.add(losses.sum()) : norm_).mul(0);
  scale_ = clip_divisor.mul(loss_scale).reciprocal().add(nan_unless_finite).to(at::kFloat);
  rule_ = RuleFor(learning_rate, t);
  ratios_ = updater_->Update(rule_, scale_);
}

void Optimizer::UpdateMuonMatrices() { updater_->UpdateMuonMatrices(rule_, scale_); }

at::Tensor Optimizer::PackOutcome() const {
  std::vector parts = {scale_.view(1), norm_.view(1)};
  if (config_.name() == OPTIMIZER_NAME_LAMB) parts.push_back(ratios_);
  return at::cat(parts);
}

Optimizer::Outcome Optimizer::ParseOutcome(std::span<const double> packed) const {
  Outcome outcome{.skipped = std::isnan(packed[0]), .gradient_norm = packed[1]};
  const std::span ratios = packed.subspan(2);
  for (size_t i = 0; i < ratios.size() && !outcome.skipped; ++i) {
    if (!IsDecayed(parameters_.specs()[i])) continue;
    outcome.trust_ratios.push_back(static_cast<float>(ratios[i]));
  }
  return outcome;
}

}  // namespace drover
