#include "trainer/kernels/norm.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/native_layer_norm_backward.h>

#include <cmath>

#include "common/ranges.h"
#include "common/simd.h"
#include "device/launch.h"
#include "trainer/kernels/column_sums.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/norm_gpu.h"

namespace drover {
namespace {

// Normalizes `x` in place to mean 0 and variance 1, and returns 1 / sqrt(variance + epsilon).
DROVER_VECTORIZED float Normalize(std::span<float> x, float epsilon) {
  const auto width = static_cast<float>(x.size());
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < x.size(); ++i) sum += x[i];
  const float mean = sum / width;
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (size_t i = 0; i < x.size(); ++i) squares += (x[i] - mean) * (x[i] - mean);
  const float rstd = 1.0F / std::sqrt((squares / width) + epsilon);
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - mean) * rstd;
  return rstd;
}

DROVER_VECTORIZED void ScaleAndShift(std::span<float> x, const float* gain, const float* bias) {
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) x[i] = (x[i] * gain[i]) + bias[i];
}

// LayerNorm's backward pass for one row. `x` is the normalized input, and `rstd` is what Normalize
// returned for it. `grad` is dL/dy on entry, and is overwritten with dL/dx. The gradients of the
// gain and the bias are accumulated into `gain_sums` and `bias_sums`.
DROVER_VECTORIZED void BackwardRow(std::span<const float> x, float rstd, const float* gain,
                                   float* grad, float* gain_sums, float* bias_sums) {
  float sum = 0;
  float projection = 0;
#pragma omp simd reduction(+ : sum, projection)
  for (size_t i = 0; i < x.size(); ++i) {
    gain_sums[i] += grad[i] * x[i];
    bias_sums[i] += grad[i];
    grad[i] *= gain[i];
    sum += grad[i];
    projection += grad[i] * x[i];
  }
  const float mean = sum / static_cast<float>(x.size());
  const float mean_projection = projection / static_cast<float>(x.size());
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) {
    grad[i] = rstd * (grad[i] - mean - (x[i] * mean_projection));
  }
}

void ForwardOnCpu(const Norm& norm, const Rows& x, const std::optional<Rows>& residual,
                  const Rows& y, const Dropout& dropout) {
  const auto* const gain = norm.gain.weight.const_data_ptr<float>();
  const auto* const bias = norm.bias.weight.const_data_ptr<float>();
  ForEachRow(x, [&](int64_t row, std::span<float> values, std::span<float> addend) {
    x.Read(row, values);
    if (residual) {
      residual->Read(row, addend);
      DropRowOnCpu(dropout, row, 0, values);
      AddRow(addend, values);
      x.Write(row, values);
    }
    Normalize(values, static_cast<float>(norm.epsilon));
    ScaleAndShift(values, gain, bias);
    y.Write(row, values);
  });
}

void BackwardOnCpu(const Norm& norm, const Rows& x, const Rows& grad, const Dropout* dropout,
                   const Parameter& input_bias) {
  PartialColumnSums gain_sums(x);
  PartialColumnSums bias_sums(x);
  PartialColumnSums input_sums(x);
  const auto* const gain = norm.gain.weight.const_data_ptr<float>();
  ParallelFor(gain_sums.parts(), at::get_num_threads(), [&](int64_t part) {
    const auto [values, grad_row] = ScratchRows(x.width());
    const Range rows = gain_sums.RowsOf(part);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      x.Read(row, values);
      grad.Read(row, grad_row);
      const float rstd = Normalize(values, static_cast<float>(norm.epsilon));
      BackwardRow(values, rstd, gain, grad_row.data(), gain_sums.SumsOf(part).data(),
                  bias_sums.SumsOf(part).data());
      grad.Write(row, grad_row);
      if (dropout != nullptr) {
        DropRowOnCpu(*dropout, row, 0, grad_row);
        x.Write(row, grad_row);
      }
      AddRow(grad_row, input_sums.SumsOf(part));
    }
  });
  gain_sums.AddTo(norm.gain.gradient);
  bias_sums.AddTo(norm.bias.gradient);
  if (input_bias.gradient.defined()) input_sums.AddTo(input_bias.gradient);
}

// Launches the forward kernel, and returns each row's mean and rstd as fp32 [rows, 2].
at::Tensor ForwardOnGpu(const Norm& norm, const at::Tensor& x, const at::Tensor& residual,
                        const at::Tensor& y, const Dropout& dropout) {
  at::Tensor statistics = at::empty({x.size(0), 2}, x.device());
  gpu::WithMatrixType({x, residual, y}, [&]<typename M> {
    gpu::LaunchOverRows(
        x, gpu::NormForwardKernel<M>{MaskOf(dropout),
                                     gpu::ViewOf(x),
                                     gpu::ViewOf(residual),
                                     gpu::ViewOf(y),
                                     {gpu::ViewOf(norm.gain.weight)},
                                     {gpu::ViewOf(norm.bias.weight)},
                                     static_cast<float>(norm.epsilon),
                                     static_cast<gpu::RowStatistics*>(statistics.data_ptr())});
  });
  return statistics;
}

void BackwardOnGpu(const Compute& compute, const Norm& norm, const NormState& state,
                   const at::Tensor& grad, const Dropout* dropout, const Parameter& input_bias) {
  // Register use limits each SM to kMaxNormThreads threads. Each block gets just enough rows for
  // all blocks to be resident at once, which keeps the number of partial column sums low.
  constexpr int64_t kMinHeight = 4;
  const int64_t rows = grad.size(0);
  const auto threads =
      static_cast<int>(RoundUp(CeilDiv(grad.size(1), gpu::kPackSize), gpu::kWarpSize));
  const int64_t resident = int64_t{compute.multiprocessors} * (gpu::kMaxNormThreads / threads);
  const int64_t height = std::max(kMinHeight, CeilDiv(rows, resident));
  const gpu::Grid grid{.blocks = CeilDiv(rows, height), .threads = threads};

  const gpu::ColumnSums sums(grid.blocks,
                             {norm.gain.gradient, norm.bias.gradient, input_bias.gradient});
  gpu::WithMatrixType({state.x, grad}, [&]<typename M> {
    gpu::Launch(
        grad.device(), grid,
        gpu::NormBackwardKernel<M>{
            .rows = rows,
            .height = height,
            .statistics = static_cast<const gpu::RowStatistics*>(state.statistics.const_data_ptr()),
            .sets_x = dropout != nullptr,
            .sums_input = input_bias.gradient.defined(),
            .mask = dropout != nullptr ? MaskOf(*dropout) : DropoutMask(),
            .x = gpu::ViewOf(state.x),
            .gradient = gpu::ViewOf(grad),
            .gain = {gpu::ViewOf(norm.gain.weight)},
            .strip_sums = sums.strip_sums()});
  });
  sums.AddToTotals();
}

// Returns LayerNorm's output, and each row's mean and reciprocal standard deviation.
auto NormReference(const Norm& norm, const at::Tensor& x) {
  return at::native_layer_norm(x, {x.size(1)}, norm.gain.weight, norm.bias.weight, norm.epsilon);
}

void BackwardReference(const Compute& compute, const Norm& norm, const at::Tensor& x,
                       const at::Tensor& grad, const Dropout* dropout,
                       const Parameter& input_bias) {
  const at::Tensor input = x.to(at::kFloat);
  const auto [output, mean, rstd] = NormReference(norm, input);
  const auto [grad_x, grad_gain, grad_bias] =
      at::native_layer_norm_backward(grad.to(at::kFloat), input, {x.size(1)}, mean, rstd,
                                     norm.gain.weight, norm.bias.weight, {true, true, true});
  grad.copy_(grad_x);
  norm.gain.gradient.add_(grad_gain);
  norm.bias.gradient.add_(grad_bias);
  if (dropout != nullptr) {
    ApplyDropout(compute, *dropout, grad_x);
    x.copy_(grad_x);
  }
  if (input_bias.gradient.defined()) AddBiasGradient(compute, input_bias, grad_x);
}

}  // namespace

bool HasFastNorm(const Compute& compute, int64_t width) {
  return compute.fast_cpu() ||
         (compute.fast_gpu() && width <= int64_t{gpu::kMaxNormThreads} * gpu::kPackSize);
}

NormState AddNormForward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                         const at::Tensor& residual, const at::Tensor& y, const Dropout& dropout) {
  if (compute.fast_cpu()) {
    ForwardOnCpu(norm, Rows(x), residual.defined() ? std::optional(Rows(residual)) : std::nullopt,
                 Rows(y), dropout);
  } else if (HasFastNorm(compute, x.size(1))) {
    return {.x = x, .statistics = ForwardOnGpu(norm, x, residual, y, dropout)};
  } else {
    if (residual.defined()) {
      ApplyDropout(compute, dropout, x);
      x.add_(residual);
    }
    y.copy_(std::get<0>(NormReference(norm, x.to(at::kFloat))));
  }
  return {.x = x};
}

void NormBackward(const Compute& compute, const Norm& norm, const NormState& state,
                  const at::Tensor& grad, const Dropout* dropout, const Parameter& input_bias) {
  if (compute.fast_cpu()) {
    BackwardOnCpu(norm, Rows(state.x), Rows(grad), dropout, input_bias);
  } else if (HasFastNorm(compute, grad.size(1))) {
    BackwardOnGpu(compute, norm, state, grad, dropout, input_bias);
  } else {
    BackwardReference(compute, norm, state.x, grad, dropout, input_bias);
  }
}

}  // namespace drover
