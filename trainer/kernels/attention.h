// Multi-head self-attention over packed sequences: a row attends to the rows of its own sequence.
#pragma once

#include <cstdint>
#include <span>

#include "trainer/kernels/dropout.h"

namespace drover {

// One use of attention, from its forward pass to its backward pass.
struct Attention {
  int64_t heads = 0;
  std::span<const int32_t> offsets;  // Sequence i is rows [offsets[i], offsets[i + 1]).
  at::Tensor device_offsets;         // The same, as int32 on the device.
  // On the probabilities. The column of key j in head h is h * kDropoutColumnsPerHead + j.
  Dropout dropout;
  uint64_t batch_key = 0;  // Keys dropout inside flash attention, which cannot take row keys.

  at::Tensor qkv;      // [rows, 3 * width]: every head's query, then keys, then values.
  at::Tensor context;  // [rows, width]: the output.

  // What flash attention keeps for its backward pass. The other forms keep nothing.
  at::Tensor log_sum_exp;
  at::Tensor random_state;
  at::Tensor random_offset;

  int64_t width() const { return context.size(1); }
  int64_t head_size() const { return width() / heads; }
};

inline constexpr uint32_t kDropoutColumnsPerHead = 1 << 16;

// Sets `attention.context`, which the caller allocates.
void AttentionForward(const Compute& compute, Attention& attention);

// Sets `dqkv` from the gradient of the context.
void AttentionBackward(const Compute& compute, const Attention& attention,
                       const at::Tensor& dcontext, const at::Tensor& dqkv);

// False on a GPU that falls back to the reference, which is correct but slow.
bool HasFastAttention(const Compute& compute, int64_t head_size);

}  // namespace drover
