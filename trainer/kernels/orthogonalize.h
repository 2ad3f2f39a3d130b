// The Newton-Schulz iteration with which Muon turns a momentum into an update.
#pragma once

#include "device/compute.h"

namespace drover {

// Replaces the fp32 `matrix` with one that has the same singular vectors, and singular values that
// are all about equal. Its elements then have the size of AdamW's updates, so that learning rates
// carry over. The products are taken in the compute dtype. A zero matrix stays zero. The CPU's
// result does not depend on the number of threads, and the GPU backend does not wait for the
// device.
void Orthogonalize(const Compute& compute, const at::Tensor& matrix);

}  // namespace drover
