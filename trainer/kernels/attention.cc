#include "trainer/kernels/attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/ones.h>

#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/dense_attention.h"
#include "trainer/kernels/linear.h"

namespace drover {
namespace {

// One sequence of the packed batch, as the reference backend sees it.
class Sequence {
 public:
  Sequence(const Attention& attention, size_t index)
      : attention_(attention),
        first_(attention.offsets[index]),
        length_(attention.offsets[index + 1] - first_) {}

  // Returns this sequence's rows of `packed` as a [heads, length, head size] view. For a QKV
  // tensor, `part` selects the query (0), key (1) or value (2).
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
  // Returns dropout's factors, which broadcast against [heads, length, length].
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

void BackwardReference(const Attention& attention, const at::Tensor& grad_context,
                       const at::Tensor& grad_qkv) {
  for (size_t i = 0; i + 1 < attention.offsets.size(); ++i) {
    const Sequence sequence(attention, i);
    const auto gradients = sequence.Dense().Backward(sequence.Heads(grad_context));
    for (int part = 0; part < 3; ++part) sequence.Heads(grad_qkv, part).copy_(gradients[part]);
  }
}

}  // namespace

AttentionBackend ChooseAttentionBackend(const Compute& compute, int64_t head_size) {
  if (compute.fast_cpu()) return AttentionBackend::kCpu;
  if (compute.reference || head_size % 8 != 0) return AttentionBackend::kReference;
  // Every GPU that has flash attention supports both of its passes up to this head size.
  const bool flash = compute.has_flash && compute.dtype != at::kFloat && head_size <= 192;
  return flash ? AttentionBackend::kFlash : AttentionBackend::kMemoryEfficient;
}

void AttentionForward(const Compute& compute, Attention& attention) {
  const AttentionBackend backend = ChooseAttentionBackend(compute, attention.head_size());
  if (IsFused(backend)) {
    FusedAttentionForward(backend, attention);
  } else if (backend == AttentionBackend::kCpu) {
    CpuAttentionForward(compute, attention);
  } else {
    ForwardReference(attention);
  }
}

void AttentionBackward(const Compute& compute, const Attention& attention,
                       const at::Tensor& grad_context, const at::Tensor& grad_qkv,
                       const Parameter& qkv_bias) {
  const AttentionBackend backend = ChooseAttentionBackend(compute, attention.head_size());
  if (IsFused(backend))
    return FusedAttentionBackward(backend, attention, grad_context, grad_qkv, qkv_bias);
  if (backend == AttentionBackend::kCpu) {
    CpuAttentionBackward(compute, attention, grad_context, grad_qkv);
  } else {
    BackwardReference(attention, grad_context, grad_qkv);
  }
  AddBiasGradient(compute, qkv_bias, grad_qkv);
}

}  // namespace drover
