// Estimates of what training a model takes.
#pragma once

#include <cstdint>

#include "common/job.pb.h"

namespace drover {

// Weights, gradients, both moments and the weights' low-precision copy.
int64_t StateBytes(const ModelConfig& model);

// What a forward and backward pass holds at its peak for each token of a micro-batch, when an
// activation takes `element_bytes`.
int64_t ActivationBytesPerToken(const ModelConfig& model, int element_bytes);

// The job's micro_batch, or for `auto` the size beyond which a CPU's products get no faster.
int MicroBatchOnCpu(const Job& job, int length);

}  // namespace drover
