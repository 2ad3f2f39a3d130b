#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>

#include "optim/update.h"

namespace drover {

at::Tensor UpdateReference(const UpdateRule& rule, Parameters& parameters, const Moments& moments) {
  const at::Tensor& gradients = parameters.gradients();
  gradients.mul_(rule.gradient_scale);
  moments.first.mul_(rule.beta1).add_(gradients, 1 - rule.beta1);
  moments.second.mul_(rule.beta2).addcmul_(gradients, gradients, 1 - rule.beta2);

  // The gradients are spent, so their buffer holds the direction u.
  const at::Tensor& directions = gradients.copy_(moments.second);
  directions.mul_(rule.second_correction).sqrt_().add_(rule.epsilon).reciprocal_();
  directions.mul_(moments.first).mul_(rule.first_correction);

  const at::Tensor ratios = at::ones({std::ssize(parameters.specs())}, gradients.device());
  int64_t index = 0;
  for (const TensorSpec& spec : parameters.specs()) {
    const at::Tensor ratio = ratios[index++];
    if (!IsDecayed(spec)) continue;
    const at::Tensor weight = parameters.weights().narrow(0, spec.offset, spec.size());
    const at::Tensor direction = directions.narrow(0, spec.offset, spec.size());
    direction.add_(weight, rule.decay);
    if (!rule.layerwise) continue;
    const at::Tensor weight_norm = at::linalg_vector_norm(weight);
    const at::Tensor direction_norm = at::linalg_vector_norm(direction);
    ratio.copy_(at::where(weight_norm.gt(0).logical_and(direction_norm.gt(0)),
                          weight_norm.div(direction_norm), ratio));
    direction.mul_(ratio);
  }
  parameters.weights().sub_(directions, rule.learning_rate);
  parameters.RefreshRounded();
  return ratios;
}

}  // namespace drover
