// The forms between which attention.h chooses.
#pragma once

#include "trainer/kernels/attention.h"

namespace drover {

void CpuAttentionForward(const Compute& compute, const Attention& attention);
void CpuAttentionBackward(const Compute& compute, const Attention& attention,
                          const at::Tensor& dcontext, const at::Tensor& dqkv);

void FusedAttentionForward(AttentionForm form, Attention& attention);
void FusedAttentionBackward(AttentionForm form, const Attention& attention,
                            const at::Tensor& dcontext, const at::Tensor& dqkv,
                            const Parameter& qkv_bias);

}  // namespace drover
