// Attention through LibTorch's flash and memory-efficient operators. They take no output buffers,
// so the context is the tensor that they return, and one kernel joins the three gradients.
#include <ATen/Context.h>
#include <ATen/ops/_efficient_attention_backward.h>
#include <ATen/ops/_efficient_attention_forward.h>
#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <array>

#include "common/random.h"
#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/column_sums.h"
#include "trainer/kernels/cuda_operators_on_cpu.h"

namespace drover {
namespace {

// The sequences that one call of an operator takes.
struct Call {
  Range rows;
  int64_t longest = 0;
  // If set, the sequences are packed. Otherwise they are all `longest` long.
  std::optional<at::Tensor> offsets;
};

// Usually one call takes all sequences. But given both offsets and dropout, memory-efficient
// attention's two passes draw different masks without a word. So with dropout it gets one call for
// each run of sequences of the same length.
std::vector<Call> PlanCalls(AttentionForm form, const Attention& attention) {
  const bool packed = form == AttentionForm::kFlash || attention.dropout.probability == 0;
  std::vector<Call> calls;
  for (size_t i = 1; i < attention.offsets.size(); ++i) {
    const Range rows{attention.offsets[i - 1], attention.offsets[i]};
    if (calls.empty() || (!packed && calls.back().longest != rows.size())) calls.push_back({rows});
    calls.back().rows.end = rows.end;
    calls.back().longest = std::max(calls.back().longest, rows.size());
  }
  if (packed) calls[0].offsets = attention.device_offsets;
  return calls;
}

// The call's rows of the `part`-th block of columns. Flash attention takes them as [rows, heads,
// head size], and memory-efficient attention as [sequences or 1, length or rows, heads, head size].
at::Tensor Heads(AttentionForm form, const Attention& attention, const Call& call,
                 const at::Tensor& all, int64_t part = 0) {
  at::Tensor heads = all.slice(0, call.rows.begin, call.rows.end)
                         .narrow(1, part * attention.width(), attention.width())
                         .unflatten(1, {attention.heads, -1});
  if (form == AttentionForm::kFlash) return heads;
  return heads.unflatten(0, {-1, call.offsets ? call.rows.size() : call.longest});
}

// The calls' results as one [rows, width] matrix.
at::Tensor JoinRows(const Attention& attention, std::vector<at::Tensor> results) {
  for (at::Tensor& result : results) result = result.contiguous().view({-1, attention.width()});
  return results.size() == 1 ? results[0] : at::cat(results);
}

}  // namespace

void FusedAttentionForward(AttentionForm form, Attention& attention) {
  if (attention.qkv.is_cpu()) RegisterCudaOperatorsOnCpu();
  const double dropout = attention.dropout.probability;
  if (dropout > 0) {
    at::Generator generator = at::globalContext().defaultGenerator(attention.qkv.device());
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(Key(attention.batch_key, attention.dropout.site));
  }
  std::vector<at::Tensor> contexts;
  attention.fused_states.clear();
  for (const Call& call : PlanCalls(form, attention)) {
    const auto part = [&](int64_t i) { return Heads(form, attention, call, attention.qkv, i); };
    auto& [log_sum_exp, random_state, random_offset] = attention.fused_states.emplace_back();
    at::Tensor& context = contexts.emplace_back();
    if (form == AttentionForm::kFlash) {
      std::tie(context, log_sum_exp, random_state, random_offset, std::ignore) =
          at::_flash_attention_forward(part(0), part(1), part(2), call.offsets, call.offsets,
                                       call.longest, call.longest, dropout, /*is_causal=*/false,
                                       /*return_debug_mask=*/false);
    } else {
      std::tie(context, log_sum_exp, random_state, random_offset, std::ignore, std::ignore) =
          at::_efficient_attention_forward(part(0), part(1), part(2), /*bias=*/{}, call.offsets,
                                           call.offsets, call.longest, call.longest, dropout,
                                           /*custom_mask_type=*/0, /*compute_log_sumexp=*/true);
    }
  }
  attention.context = JoinRows(attention, std::move(contexts));
}

void FusedAttentionBackward(AttentionForm form, const Attention& attention,
                            const at::Tensor& dcontext, const at::Tensor& dqkv,
                            const Parameter& qkv_bias) {
  const double dropout = attention.dropout.probability;
  std::array<std::vector<at::Tensor>, 3> parts;  // By call, of the query, the key and the value.
  auto state = attention.fused_states.begin();
  for (const Call& call : PlanCalls(form, attention)) {
    const auto heads = [&](const at::Tensor& all, int64_t part = 0) {
      return Heads(form, attention, call, all, part);
    };
    const auto& [log_sum_exp, random_state, random_offset] = *state++;
    const at::Tensor& qkv = attention.qkv;
    auto gradients =
        std::tie(parts[0].emplace_back(), parts[1].emplace_back(), parts[2].emplace_back());
    if (form == AttentionForm::kFlash) {
      gradients = at::_flash_attention_backward(
          heads(dcontext), heads(qkv, 0), heads(qkv, 1), heads(qkv, 2), heads(attention.context),
          log_sum_exp, attention.device_offsets, attention.device_offsets, call.longest,
          call.longest, dropout, /*is_causal=*/false, random_state, random_offset);
    } else {
      const auto [dquery, dkey, dvalue, dbias] = at::_efficient_attention_backward(
          heads(dcontext), heads(qkv, 0), heads(qkv, 1), heads(qkv, 2), /*bias=*/{},
          heads(attention.context), call.offsets, call.offsets, call.longest, call.longest,
          log_sum_exp, dropout, random_state, random_offset, /*custom_mask_type=*/0,
          /*bias_requires_grad=*/false);
      gradients = std::tie(dquery, dkey, dvalue);
    }
  }

  const at::Tensor dquery = JoinRows(attention, std::move(parts[0]));
  const at::Tensor dkey = JoinRows(attention, std::move(parts[1]));
  const at::Tensor dvalue = JoinRows(attention, std::move(parts[2]));
  TORCH_INTERNAL_ASSERT(ArePacked({dqkv, dquery, dkey, dvalue}));
  const Tiles tiles(dqkv.size(0), dqkv.size(1));
  const ColumnSums sums(tiles.strips(), {qkv_bias.gradient});
  WithPackedType(dqkv.scalar_type(), [&]<typename M> {
    Launch(dqkv.device(), tiles.grid(),
           JoinColumnsKernel<M>{tiles, ViewOf(dquery), ViewOf(dkey), ViewOf(dvalue), ViewOf(dqkv),
                                sums.strip_sums()});
  });
  sums.AddToTotals();
}

}  // namespace drover
