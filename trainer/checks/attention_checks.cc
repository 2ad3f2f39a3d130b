#include "trainer/checks/attention_checks.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "trainer/kernels/attention.h"
#include "trainer/kernels/dense_attention.h"

namespace drover {
namespace {

constexpr double kDropout = 0.2;

// The reference holds a matrix of length by length for each head.
constexpr int kLongestChecked = 4096;

// Two sequences of one length come first, because memory-efficient attention takes those together.
std::vector<int32_t> DrawOffsets(Trial& t) {
  std::vector<int32_t> offsets = {0, 5, 10};
  const auto add = [&](int64_t length) {
    offsets.push_back(offsets.back() + static_cast<int>(length));
  };
  if (!t.shapes) {
    for (int i = 0; i < 3; ++i) add(t.Size(300));
    return offsets;
  }
  for (const int length : t.shapes->lengths) add(std::min(length, kLongestChecked));
  add(((offsets.back() - offsets[offsets.size() - 2]) / 2) + 1);
  return offsets;
}

// Both passes of attention over random inputs.
class AttentionTrial {
 public:
  AttentionTrial(Trial& t, double dropout)
      : t_(t),
        offsets_(DrawOffsets(t)),
        heads_(t.shapes ? 2 : t.Size(4)),
        head_size_(t.Width(&KernelShapes::head_size, 0, 136)),
        dropout_(t.RandomDropout(dropout, rows())),
        qkv_(t.Noise(rows(), 3 * width())),
        dcontext_(t.Noise(rows(), width())) {}

  bool IsFusedWhereTested() const { return IsFused(ChooseAttention(t_.tested, head_size_)); }

  // The context, the gradients of the query, the key and the value, and that of their bias.
  std::vector<KernelResult> Run() const {
    const Attention attention = Forward(qkv_);
    const at::Tensor dqkv = t_.Noise(rows(), 3 * width());
    const Parameter bias{.gradient = dqkv.new_zeros({3 * width()}, at::kFloat)};
    AttentionBackward(t_.compute, attention, dcontext_, dqkv, bias);
    // A fused form rounds the probabilities, their gradient and the context on the way.
    const double units = IsFusedWhereTested() ? 3 : 1.5;
    const std::vector<at::Tensor> parts = dqkv.chunk(3, 1);
    return {t_.Rounded("context", attention.context, units),
            t_.Rounded("query's gradient", parts[0], units),
            t_.Rounded("key's gradient", parts[1], units),
            t_.Rounded("value's gradient", parts[2], units),
            t_.Rounded("bias's gradient", bias.gradient, units)};
  }

  // Gives Run's `results` what plain attention expects under the kernel's own mask, and adds the
  // share that this mask keeps.
  void ExpectOwnMask(std::vector<KernelResult>& results) const {
    const at::Tensor all_kept = ReadMask();
    const std::vector<at::Tensor> qkv = qkv_.cpu().chunk(3, 1);
    std::array<std::vector<at::Tensor>, 4> expected;  // By result, and then by sequence.
    double kept_count = 0;
    double count = 0;
    for (size_t i = 0; i + 1 < offsets_.size(); ++i) {
      const auto heads = [&](const at::Tensor& all) {
        return all.slice(0, offsets_[i], offsets_[i + 1])
            .unflatten(1, {heads_, -1})
            .transpose(0, 1);
      };
      const at::Tensor kept = heads(all_kept.flatten(1)).slice(2, 0, offsets_[i + 1] - offsets_[i]);
      kept_count += kept.sum().item<double>();
      count += static_cast<double>(kept.numel());
      const DenseAttention plain{heads(qkv[0]), heads(qkv[1]), heads(qkv[2]),
                                 kept.div(1 - kDropout)};
      const auto [dquery, dkey, dvalue] = plain.Backward(heads(dcontext_.cpu()));
      const std::array own = {plain.Forward(), dquery, dkey, dvalue};
      for (size_t k = 0; k < own.size(); ++k)
        expected[k].push_back(own[k].transpose(0, 1).flatten(1));
    }
    for (size_t k = 0; k < expected.size(); ++k) results[k].expected = at::cat(expected[k]);
    results[4].expected =
        at::cat({results[1].expected, results[2].expected, results[3].expected}, 1).sum(0);

    // Five standard deviations, and flash attention's rounding of the rate to 1 in 256.
    const double slack = (5 * std::sqrt(kDropout * (1 - kDropout) / count)) + (1.0 / 256);
    results.push_back({"share that is kept", at::scalar_tensor(kept_count / count),
                       slack / (1 - kDropout), at::scalar_tensor(1 - kDropout)});
  }

 private:
  int64_t rows() const { return offsets_.back(); }
  int64_t width() const { return heads_ * head_size_; }

  Attention Forward(const at::Tensor& qkv) const {
    Attention attention{.heads = heads_,
                        .offsets = offsets_,
                        .device_offsets = at::tensor(offsets_).to(t_.compute.device),
                        .dropout = dropout_,
                        .qkv = qkv,
                        .context = qkv.new_empty({rows(), width()})};
    AttentionForward(t_.compute, attention);
    return attention;
  }

  // [rows, heads, keys] on the CPU: whether a row keeps each key of its sequence. With equal scores
  // and one-hot values, the context shows that for as many keys at a time as a head is wide.
  at::Tensor ReadMask() const {
    std::vector<at::Tensor> by_sequence;
    for (size_t i = 0; i + 1 < offsets_.size(); ++i) {
      by_sequence.push_back(at::arange(offsets_[i + 1] - offsets_[i]));
    }
    const at::Tensor positions = at::cat(by_sequence).view({-1, 1, 1});
    std::vector<at::Tensor> kept;
    for (int64_t first = 0; first <= positions.max().item<int64_t>(); first += head_size_) {
      const at::Tensor qkv = qkv_.new_zeros({rows(), 3, heads_, head_size_});
      qkv.select(1, 2).copy_(positions.eq(at::arange(first, first + head_size_)));
      kept.push_back(Forward(qkv.flatten(1)).context.cpu().ne(0).view({rows(), heads_, -1}));
    }
    return at::cat(kept, 2);
  }

  Trial& t_;
  std::vector<int32_t> offsets_;
  int64_t heads_;
  int64_t head_size_;
  Dropout dropout_;
  at::Tensor qkv_;
  at::Tensor dcontext_;
};

}  // namespace

std::vector<KernelResult> TryAttention(Trial& t) { return AttentionTrial(t, /*dropout=*/0).Run(); }

std::vector<KernelResult> TryAttentionWithDropout(Trial& t) {
  const AttentionTrial trial(t, kDropout);
  std::vector<KernelResult> results = trial.Run();
  if (trial.IsFusedWhereTested()) trial.ExpectOwnMask(results);
  return results;
}

}  // namespace drover
