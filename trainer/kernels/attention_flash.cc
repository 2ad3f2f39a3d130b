#include <ATen/Context.h>
#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>

#include <algorithm>

#include "common/random.h"
#include "trainer/kernels/attention_forms.h"

namespace drover {
namespace {

// The `part`-th block of columns, as a view of shape [rows, heads, head size].
at::Tensor Heads(const Attention& attention, const at::Tensor& packed, int64_t part = 0) {
  return packed.narrow(1, part * attention.width(), attention.width())
      .unflatten(1, {attention.heads, -1});
}

int64_t LongestSequence(const Attention& attention) {
  int32_t longest = 0;
  for (size_t i = 1; i < attention.offsets.size(); ++i) {
    longest = std::max(longest, attention.offsets[i] - attention.offsets[i - 1]);
  }
  return longest;
}

}  // namespace

void FlashAttentionForward(Attention& attention) {
  if (attention.dropout.probability > 0) {
    at::Generator generator = at::globalContext().defaultGenerator(attention.qkv.device());
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(Key(attention.batch_key, attention.dropout.site));
  }
  const int64_t longest = LongestSequence(attention);
  at::Tensor context;
  std::tie(context, attention.log_sum_exp, attention.random_state, attention.random_offset,
           std::ignore) =
      at::_flash_attention_forward(
          Heads(attention, attention.qkv, 0), Heads(attention, attention.qkv, 1),
          Heads(attention, attention.qkv, 2), attention.device_offsets, attention.device_offsets,
          longest, longest, attention.dropout.probability, /*is_causal=*/false,
          /*return_debug_mask=*/false);
  Heads(attention, attention.context).copy_(context);
}

void FlashAttentionBackward(const Attention& attention, const at::Tensor& dcontext,
                            const at::Tensor& dqkv) {
  const int64_t longest = LongestSequence(attention);
  const auto [dquery, dkey, dvalue] = at::_flash_attention_backward(
      Heads(attention, dcontext), Heads(attention, attention.qkv, 0),
      Heads(attention, attention.qkv, 1), Heads(attention, attention.qkv, 2),
      Heads(attention, attention.context), attention.log_sum_exp, attention.device_offsets,
      attention.device_offsets, longest, longest, attention.dropout.probability,
      /*is_causal=*/false, attention.random_state, attention.random_offset);
  Heads(attention, dqkv, 0).copy_(dquery);
  Heads(attention, dqkv, 1).copy_(dkey);
  Heads(attention, dqkv, 2).copy_(dvalue);
}

}  // namespace drover
