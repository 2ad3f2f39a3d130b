#include "trainer/kernels/attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/ones.h>

#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/dense_attention.h"
#include "trainer/kernels/linear.h"

namespace drover {
namespace {

// The reference's view of one sequence.
class Sequence {
 public:
  Sequence(const Attention& attention, size_t index)
      : attention_(attention),
        first_(attention.offsets[index]),
        length_(attention.offsets[index + 1] - first_) {}

  // The `part`-th block of columns, as a view of shape [heads, length, head size].
  at::Tensor Heads(const at::Tensor& packed, int64_t part = 0) const {
    return packed.narrow(0, first_, length_)
        .narrow(1, part * attention_.width(), attention_.width())
        .unflatten(1, {attention_.heads, -1})
        .transpose(0, 1);
  }

  DenseAttention Dense() const {
    return {Heads(attention_.qkv, 0), Heads(attention_.qkv, 1), Heads(attention_.qkv, 2),
            Factors()};
  }

 private:
  at::Tensor Factors() const {
    const at::TensorOptions integers = attention_.qkv.options().dtype(at::kLong);
    if (attention_.dropout.probability == 0) return at::ones({1}, integers);
    const at::Tensor columns = at::arange(attention_.heads, integers)
                                   .mul(int64_t{kDropoutColumnsPerHead})
                                   .view({-1, 1, 1})
                                   .add(at::arange(length_, integers));
    return DropoutFactors(attention_.dropout, first_, length_, columns);
  }

  const Attention& attention_;
  int64_t first_;
  int64_t length_;
};

void ForwardReference(const Attention& attention) {
  for (size_t i = 0; i + 1 < attention.offsets.size(); ++i) {
    const Sequence sequence(attention, i);
    sequence.Heads(attention.context).copy_(sequence.Dense().Forward());
  }
}

void BackwardReference(const Attention& attention, const at::Tensor& dcontext,
                       const at::Tensor& dqkv) {
  for (size_t i = 0; i + 1 < attention.offsets.size(); ++i) {
    const Sequence sequence(attention, i);
    const auto gradients = sequence.Dense().Backward(sequence.Heads(dcontext));
    for (int part = 0; part < 3; ++part) sequence.Heads(dqkv, part).copy_(gradients[part]);
  }
}

}  // namespace

AttentionForm ChooseAttention(const Compute& compute, int64_t head_size) {
  if (compute.fast_cpu()) return AttentionForm::kCpu;
  if (compute.reference || head_size % 8 != 0) return AttentionForm::kReference;
  // Every card that has flash attention runs it, forward and backward, up to this head size.
  const bool flash = compute.has_flash && compute.dtype != at::kFloat && head_size <= 192;
  return flash ? AttentionForm::kFlash : AttentionForm::kMemoryEfficient;
}

void AttentionForward(const Compute& compute, Attention& attention) {
  const AttentionForm form = ChooseAttention(compute, attention.head_size());
  if (IsFused(form)) {
    FusedAttentionForward(form, attention);
  } else if (form == AttentionForm::kCpu) {
    CpuAttentionForward(compute, attention);
  } else {
    ForwardReference(attention);
  }
}

void AttentionBackward(const Compute& compute, const Attention& attention,
                       const at::Tensor& dcontext, const at::Tensor& dqkv,
                       const Parameter& qkv_bias) {
  const AttentionForm form = ChooseAttention(compute, attention.head_size());
  if (IsFused(form)) return FusedAttentionBackward(form, attention, dcontext, dqkv, qkv_bias);
  if (form == AttentionForm::kCpu) {
    CpuAttentionBackward(compute, attention, dcontext, dqkv);
  } else {
    BackwardReference(attention, dcontext, dqkv);
  }
  AddBiasGradient(compute, qkv_bias, dqkv);
}

}  // namespace drover
