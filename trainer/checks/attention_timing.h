// The attention benchmark of `drover doctor`.
#pragma once

#include <vector>

#include "device/compute.h"
#include "trainer/requests.pb.h"

namespace drover {

// Times the forward and backward passes of the attention backend that training uses, on sequences
// of 512 tokens with BERT-base's heads. On a GPU in bf16 or fp16 it also times cuDNN's attention
// for comparison, although training does not use that.
std::vector<AttentionTiming> TimeAttention(const Compute& compute);

}  // namespace drover
