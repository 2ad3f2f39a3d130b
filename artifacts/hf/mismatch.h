// Says what to change in a config.json that does not describe the weights beside it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/job/job.pb.h"
#include "common/tensor_spec.h"

namespace drover {

// Returns the remedy for a file that has the `stored` shape for the tensor `wanted` of `model`.
std::string RemedyForShape(const ModelConfig& model, const TensorSpec& wanted,
                           const std::vector<int64_t>& stored);

// Returns the remedy for a file whose `tensors` lack one that `model` needs, or have one too many.
std::string RemedyForNames(const ModelConfig& model, const StoredTensors& tensors);

}  // namespace drover
