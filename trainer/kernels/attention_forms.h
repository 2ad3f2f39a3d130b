// The forms between which attention.h chooses.
#pragma once

#include "trainer/kernels/attention.h"

namespace drover {

void CpuAttentionForward(const Compute& compute, const Attention& attention);
void CpuAttentionBackward(const Compute& compute, const Attention& attention,
                          const at::Tensor& dcontext, const at::Tensor& dqkv);

void FlashAttentionForward(Attention& attention);
void FlashAttentionBackward(const Attention& attention, const at::Tensor& dcontext,
                            const at::Tensor& dqkv);

}  // namespace drover
