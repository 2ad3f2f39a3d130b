#pragma once

#include <vector>

#include "device/compute.h"
#include "trainer/requests.pb.h"

namespace drover {

// Times both passes of the attention that training uses, on sequences of 512 with BERT-base's
// heads. On a GPU in 16 bits it also times cuDNN's attention, which training does not use.
std::vector<AttentionTiming> TimeAttention(const Compute& compute);

}  // namespace drover
