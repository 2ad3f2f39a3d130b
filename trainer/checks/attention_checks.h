// The kernel checks of attention.
#pragma once

#include "trainer/checks/trial.h"

namespace drover {

std::vector<KernelResult> TryAttention(Trial& t);

// Fused attention draws a mask of its own. This reads that mask out of the kernel, checks how much
// it keeps, and compares both passes with plain attention under the same mask.
std::vector<KernelResult> TryAttentionWithDropout(Trial& t);

}  // namespace drover
