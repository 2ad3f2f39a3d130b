// The model in a worker's memory, from which the layers take their parameters.
#pragma once

#include <string>

#include "artifacts/tensor_layout.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/norm.h"

namespace drover {

// A model's config, its parameters, and the device and precision that it runs in. The encoder and
// the heads hold views of the parameters, and own no weights themselves. A layer without
// a bias gets one of zeros, whose gradient nothing reads, so that kernels need no second form.
struct Model {
  Model(const ModelConfig& model_config, const Compute& model_compute,
        Gradients gradients = Gradients::kKept)
      : config(model_config),
        compute(model_compute),
        parameters(ModelTensors(config), compute.device, compute.dtype, gradients) {}

  // Returns the linear layer `name`. With `stacked` above 1, returns that many consecutively stored
  // layers as one wider layer, as for the fused query, key and value.
  Linear GetLinear(const std::string& name, int64_t stacked = 1) const;

  Norm GetNorm(const std::string& name) const;

  ModelConfig config;
  Compute compute;
  Parameters parameters;
  // How many of the first layers the encoder runs. It may change between passes.
  int active_layers = config.num_hidden_layers();
};

}  // namespace drover
