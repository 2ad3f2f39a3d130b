// The arithmetic of one optimizer update, in a plain form for any device and a fast one for CPUs:
//
//   g = gradient_scale * gradient
//   m = beta1 * m + (1 - beta1) * g         v = beta2 * v + (1 - beta2) * g^2
//   u = first_correction * m / (sqrt(second_correction * v) + epsilon) + decay * w
//   w = w - learning_rate * r * u
//
// Under LAMB, r is |w| / |u| over one logical tensor, or 1 if either norm is zero. Under AdamW it
// is 1. Biases and LayerNorm parameters have no decay and r = 1.
#pragma once

#include "optim/parameters.h"

namespace drover {

struct UpdateRule {
  bool layerwise = false;
  double learning_rate = 0;
  double gradient_scale = 1;
  double beta1 = 0;
  double beta2 = 0;
  double first_correction = 1;
  double second_correction = 1;
  double epsilon = 0;
  double decay = 0;
};

struct Moments {
  at::Tensor first;
  at::Tensor second;
};

// Both update the weights, their rounded copy and the moments, may overwrite the gradients, and
// return r for each tensor.
at::Tensor UpdateReference(const UpdateRule& rule, Parameters& parameters, const Moments& moments);
at::Tensor UpdateOnCpu(const UpdateRule& rule, Parameters& parameters, const Moments& moments);

// Neither this nor UpdateOnCpu depends on the number of threads.
double NormOnCpu(const at::Tensor& flat);

}  // namespace drover
