// The CPU and fused GPU backends of attention. Their arguments are those of AttentionForward and
// AttentionBackward in trainer/kernels/attention.h, which dispatch to them.
#pragma once

#include "trainer/kernels/attention.h"

namespace drover {

void CpuAttentionForward(const Compute& compute, const Attention& attention);
// Unlike the fused backward pass, this leaves the bias's gradient to the caller.
void CpuAttentionBackward(const Compute& compute, const Attention& attention,
                          const at::Tensor& grad_context, const at::Tensor& grad_qkv);

void FusedAttentionForward(AttentionBackend backend, Attention& attention);
void FusedAttentionBackward(AttentionBackend backend, const Attention& attention,
                            const at::Tensor& grad_context, const at::Tensor& grad_qkv,
                            const Parameter& qkv_bias);

}  // namespace drover
