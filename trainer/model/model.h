#pragma once

#include <string>

#include "artifacts/tensor_layout.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/norm.h"

namespace drover {

// A model's shape, its weights, and the hardware that it runs on. Layers are views into it.
struct Model {
  Model(const ModelConfig& model_config, const Compute& how, Gradients gradients = Gradients::kKept)
      : config(model_config),
        compute(how),
        parameters(ModelTensors(config), compute.device, compute.dtype, gradients) {}

  // With `stacked` above 1, also the layers stored after `name`, as one.
  Linear GetLinear(const std::string& name, int64_t stacked = 1) const {
    return {.weight = parameters.Get(name + ".weight", stacked),
            .bias = parameters.Get(name + ".bias", stacked)};
  }

  Norm GetNorm(const std::string& name) const {
    return {.gain = parameters.Get(name + ".weight"),
            .bias = parameters.Get(name + ".bias"),
            .epsilon = config.layer_norm_eps()};
  }

  ModelConfig config;
  Compute compute;
  Parameters parameters;
};

}  // namespace drover
