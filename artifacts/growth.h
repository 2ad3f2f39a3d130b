// Growing a model's depth between phases, by stacking (Gong et al., 2019).
//
// The flat buffers always hold the whole model. A phase runs its first layers only, and the others
// get no gradient until a later phase fills them with copies.
#pragma once

#include <vector>

#include "common/job/job.pb.h"
#include "common/tensor_spec.h"

namespace drover {

struct TensorCopy {
  TensorSpec from, to;
};

// Returns the copies that grow `model` from running `layers` to running `new_layers`. Each new
// layer i copies layer i % layers, apart from the weights that it shares with the earlier ones.
std::vector<TensorCopy> StackingCopies(const ModelConfig& model, int layers, int new_layers);

}  // namespace drover
