#include "optim/optimizer.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

namespace drover {

Optimizer::Optimizer(OptimizerConfig config, Kernels kernels, Parameters& parameters)
    : config_(std::move(config)),
      parameters_(parameters),
      fast_cpu_(kernels == KERNELS_FAST && parameters.weights().is_cpu()),
      moments_{.first = at::zeros_like(parameters.weights()),
               .second = at::zeros_like(parameters.weights())} {}

double Optimizer::GradientNorm() const {
  return fast_cpu_ ? NormOnCpu(parameters_.gradients())
                   : at::linalg_vector_norm(parameters_.gradients()).item<double>();
}

std::vector<float> Optimizer::Update(double learning_rate, double gradient_norm, int64_t t) {
  const auto correction = [&](double beta) {
    return config_.bias_correction() ? 1 / (1 - std::pow(beta, t)) : 1;
  };
  const double limit = config_.max_grad_norm();
  const UpdateRule rule{
      .layerwise = config_.name() == OPTIMIZER_NAME_LAMB,
      .learning_rate = learning_rate,
      .gradient_scale = limit > 0 && gradient_norm > limit ? limit / gradient_norm : 1,
      .beta1 = config_.beta1(),
      .beta2 = config_.beta2(),
      .first_correction = correction(config_.beta1()),
      .second_correction = correction(config_.beta2()),
      .epsilon = config_.epsilon(),
      .decay = config_.weight_decay(),
  };
  const at::Tensor ratios =
      (fast_cpu_ ? UpdateOnCpu : UpdateReference)(rule, parameters_, moments_).cpu();

  std::vector<float> adapted;
  for (size_t i = 0; rule.layerwise && i < parameters_.specs().size(); ++i) {
    if (IsDecayed(parameters_.specs()[i])) adapted.push_back(ratios.const_data_ptr<float>()[i]);
  }
  return adapted;
}

}  // namespace drover
