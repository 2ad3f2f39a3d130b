// The tensors that a model config implies, and which block uses which.
#pragma once

#include <cstdint>
#include <vector>

#include "common/job/heads.h"
#include "common/tensor_spec.h"

namespace drover {

// One executed block: the N of the weights "attention.N.*" and "ffn.N.*" that it runs.
struct BlockUse {
  int attention = 0;
  int ffn = 0;
};

// In the order of execution.
std::vector<BlockUse> BlockSchedule(const ModelConfig& model);

// In the order of storage. A shared or tied tensor appears once. Query, key and value are adjacent,
// weights and then biases, so that one product serves all three. Other tensors may have gaps
// between them, for alignment.
std::vector<TensorSpec> ModelTensors(const ModelConfig& model);

// Whether `tensor` is outside the encoder. All such are stored after it.
bool IsOfHead(const TensorSpec& tensor);

// Of ModelTensors, without the gaps.
int64_t ParameterCount(const ModelConfig& model);

}  // namespace drover
