// Multi-head self-attention over packed sequences: a row attends to the rows of its own sequence.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "optim/parameters.h"
#include "trainer/kernels/dropout.h"

namespace drover {

// One use of attention, from its forward pass to its backward pass.
struct Attention {
  int64_t heads = 0;
  std::span<const int32_t> offsets;  // Sequence i is rows [offsets[i], offsets[i + 1]).
  at::Tensor device_offsets;         // The same, as int32 on the device.
  // On the probabilities. The column of key j in head h is h * kDropoutColumnsPerHead + j.
  Dropout dropout;
  uint64_t batch_key = 0;  // Keys dropout inside fused attention, which cannot take row keys.

  at::Tensor qkv;      // [rows, 3 * width]: every head's query, then keys, then values.
  at::Tensor context;  // [rows, width]: the output.

  // What one call of fused attention keeps for its backward pass. The other forms keep nothing.
  struct FusedState {
    at::Tensor log_sum_exp, random_state, random_offset;
  };
  std::vector<FusedState> fused_states;

  int64_t width() const { return qkv.size(1) / 3; }
  int64_t head_size() const { return width() / heads; }
};

inline constexpr uint32_t kDropoutColumnsPerHead = 1 << 16;

// Flash and memory-efficient attention are LibTorch's fused forms for a GPU. A GPU that can run
// neither falls back to the reference, which is correct but slow.
enum class AttentionForm : uint8_t { kReference, kCpu, kFlash, kMemoryEfficient };

AttentionForm ChooseAttention(const Compute& compute, int64_t head_size);

inline bool IsFused(AttentionForm form) {
  return form == AttentionForm::kFlash || form == AttentionForm::kMemoryEfficient;
}

// Sets `attention.context`. A fused form allocates it, and for the others the caller does.
void AttentionForward(const Compute& compute, Attention& attention);

// Sets the [rows, 3 * width] `dqkv` from the gradient of the context, and adds its columns' sums to
// the gradient of `qkv_bias`. With a fused form, `dqkv` may be `attention.qkv` itself.
void AttentionBackward(const Compute& compute, const Attention& attention,
                       const at::Tensor& dcontext, const at::Tensor& dqkv,
                       const Parameter& qkv_bias);

}  // namespace drover
