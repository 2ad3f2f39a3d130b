#include "trainer/kernels/attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/ones.h>

#include <cmath>

#include "trainer/kernels/attention_forms.h"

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

  at::Tensor query() const { return Heads(attention_.qkv, 0).to(at::kFloat); }
  at::Tensor key() const { return Heads(attention_.qkv, 1).to(at::kFloat); }
  at::Tensor value() const { return Heads(attention_.qkv, 2).to(at::kFloat); }
  double scale() const { return 1 / std::sqrt(attention_.head_size()); }

  at::Tensor Probabilities() const { return query().bmm(key().mT()).mul(scale()).softmax(2); }

  at::Tensor Factors() const {
    const at::TensorOptions integers = attention_.qkv.options().dtype(at::kLong);
    if (attention_.dropout.probability == 0) return at::ones({1}, integers);
    const at::Tensor columns = at::arange(attention_.heads, integers)
                                   .mul(int64_t{kDropoutColumnsPerHead})
                                   .view({-1, 1, 1})
                                   .add(at::arange(length_, integers));
    return DropoutFactors(attention_.dropout, first_, length_, columns);
  }

 private:
  const Attention& attention_;
  int64_t first_;
  int64_t length_;
};

void ForwardReference(const Attention& attention) {
  for (size_t i = 0; i + 1 < attention.offsets.size(); ++i) {
    const Sequence sequence(attention, i);
    const at::Tensor weights = sequence.Probabilities().mul(sequence.Factors());
    sequence.Heads(attention.context).copy_(weights.bmm(sequence.value()));
  }
}

void BackwardReference(const Attention& attention, const at::Tensor& dcontext,
                       const at::Tensor& dqkv) {
  for (size_t i = 0; i + 1 < attention.offsets.size(); ++i) {
    const Sequence sequence(attention, i);
    const at::Tensor p = sequence.Probabilities();
    const at::Tensor factors = sequence.Factors();
    const at::Tensor dout = sequence.Heads(dcontext).to(at::kFloat);
    const at::Tensor dp = dout.bmm(sequence.value().mT()).mul(factors);
    const at::Tensor dscores = p.mul(dp.sub(p.mul(dp).sum(2, true))).mul(sequence.scale());
    sequence.Heads(dqkv, 0).copy_(dscores.bmm(sequence.key()));
    sequence.Heads(dqkv, 1).copy_(dscores.mT().bmm(sequence.query()));
    sequence.Heads(dqkv, 2).copy_(p.mul(factors).mT().bmm(dout));
  }
}

}  // namespace

bool HasFastAttention(const Compute& compute, int64_t head_size) {
  // Every card that has flash attention runs it, forward and backward, up to this head size.
  return compute.fast_cpu() ||
         (compute.fast_gpu() && compute.has_flash && compute.dtype != at::kFloat &&
          head_size % 8 == 0 && head_size <= 192);
}

void AttentionForward(const Compute& compute, Attention& attention) {
  if (!HasFastAttention(compute, attention.head_size())) {
    ForwardReference(attention);
  } else if (compute.fast_cpu()) {
    CpuAttentionForward(compute, attention);
  } else {
    FlashAttentionForward(attention);
  }
}

void AttentionBackward(const Compute& compute, const Attention& attention,
                       const at::Tensor& dcontext, const at::Tensor& dqkv) {
  if (!HasFastAttention(compute, attention.head_size())) {
    BackwardReference(attention, dcontext, dqkv);
  } else if (compute.fast_cpu()) {
    CpuAttentionBackward(compute, attention, dcontext, dqkv);
  } else {
    FlashAttentionBackward(attention, dcontext, dqkv);
  }
}

}  // namespace drover
