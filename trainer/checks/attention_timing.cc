#include "trainer/checks/attention_timing.h"

#include <ATen/ops/_scaled_dot_product_cudnn_attention.h>
#include <ATen/ops/_scaled_dot_product_cudnn_attention_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <array>

#include "trainer/kernels/attention.h"
#include "trainer/timing.h"

namespace drover {
namespace {

constexpr int kLength = 512;
constexpr int64_t kHeads = 12;
constexpr int64_t kHeadSize = 64;
constexpr int64_t kWidth = kHeads * kHeadSize;
constexpr size_t kMaxFailureLength = 200;

// Indexed by AttentionBackend.
constexpr std::array kBackendNames = {"reference", "CPU", "flash", "memory-efficient"};

// Measures the FLOP/s of `passes`, one forward and one backward pass. If the backend cannot run on
// this device, the result holds the first line of the exception in place of a rate.
AttentionTiming Time(const char* name, int64_t rows, const std::function<at::Tensor()>& passes) {
  AttentionTiming timing;
  timing.set_name(name);
  try {
    // The forward pass has two GEMMs and the backward pass four, at 2 FLOPs per multiply-add.
    timing.set_flops(12.0 * static_cast<double>(rows * kLength * kWidth) /
                     MedianSeconds(0.2, passes));
  } catch (const std::exception& error) {
    const std::string_view what = error.what();
    timing.set_failure(what.substr(0, std::min(what.find('\n'), kMaxFailureLength)));
  }
  return timing;
}

// Runs both passes of cuDNN's attention. Returns one row of the query's gradient, which the timer
// can read to wait for the GPU.
at::Tensor CudnnPasses(const at::Tensor& qkv, const at::Tensor& grad_context) {
  const auto heads = [](const at::Tensor& rows) {
    return rows.view({-1, kLength, kHeads, kHeadSize}).transpose(1, 2);
  };
  const std::vector<at::Tensor> parts = qkv.chunk(3, 1);
  const std::array inputs = {heads(parts[0]), heads(parts[1]), heads(parts[2])};
  const auto [context, log_sum_exp, query_offsets, key_offsets, max_query_length, max_key_length,
              seed, offset, unused] =
      at::_scaled_dot_product_cudnn_attention(inputs[0], inputs[1], inputs[2], /*attn_bias=*/{},
                                              /*compute_log_sumexp=*/true);
  const auto gradients = at::_scaled_dot_product_cudnn_attention_backward(
      heads(grad_context), inputs[0], inputs[1], inputs[2], context, log_sum_exp, seed, offset,
      /*attn_bias=*/{}, query_offsets, key_offsets, kLength, kLength, /*dropout_p=*/0,
      /*is_causal=*/false);
  return std::get<0>(gradients)[0][0][0];
}

}  // namespace

std::vector<AttentionTiming> TimeAttention(const Compute& compute) {
  std::vector<int32_t> offsets;
  for (int i = 0; i <= (compute.device.is_cuda() ? 64 : 1); ++i) offsets.push_back(i * kLength);
  const int64_t rows = offsets.back();
  const auto random_matrix = [&](int64_t width) {
    return at::empty({rows, width}, at::device(compute.device).dtype(compute.dtype)).normal_();
  };
  Attention attention{.heads = kHeads, .offsets = offsets};
  attention.device_offsets = at::tensor(offsets).to(compute.device);
  attention.qkv = random_matrix(3 * kWidth);
  attention.context = random_matrix(kWidth);
  const at::Tensor grad_context = random_matrix(kWidth);
  const at::Tensor grad_qkv = random_matrix(3 * kWidth);
  const Parameter bias{.gradient = grad_qkv.new_zeros({3 * kWidth}, at::kFloat)};

  const auto backend = static_cast<size_t>(ChooseAttentionBackend(compute, kHeadSize));
  std::vector timings = {Time(kBackendNames[backend], rows, [&] {
    AttentionForward(compute, attention);
    AttentionBackward(compute, attention, grad_context, grad_qkv, bias);
    return at::Tensor(grad_qkv);
  })};
  if (compute.device.is_cuda() && compute.dtype != at::kFloat) {
    timings.push_back(
        Time("cuDNN", rows, [&] { return CudnnPasses(attention.qkv, grad_context); }));
  }
  return timings;
}

}  // namespace drover
