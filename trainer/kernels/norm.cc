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

// Brings the row to mean 0 and variance 1, and returns the factor that took.
DROVER_VECTORIZED float Standardise(std::span<float> x, float epsilon) {
  const auto width = static_cast<float>(x.size());
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < x.size(); ++i) sum += x[i];
  const float mean = sum / width;
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (size_t i = 0; i < x.size(); ++i) squares += (x[i] - mean) * (x[i] - mean);
  const float factor = 1.0F / std::sqrt((squares / width) + epsilon);
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - mean) * factor;
  return factor;
}

DROVER_VECTORIZED void ScaleAndShift(std::span<float> x, const float* gain, const float* bias) {
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) x[i] = (x[i] * gain[i]) + bias[i];
}

// `x` is standardised, by `factor`.
DROVER_VECTORIZED void BackwardRow(std::span<const float> x, float factor, const float* gain,
                                   float* gradient, float* gain_sums, float* bias_sums) {
  float sum = 0;
  float projection = 0;
#pragma omp simd reduction(+ : sum, projection)
  for (size_t i = 0; i < x.size(); ++i) {
    gain_sums[i] += gradient[i] * x[i];
    bias_sums[i] += gradient[i];
    gradient[i] *= gain[i];
    sum += gradient[i];
    projection += gradient[i] * x[i];
  }
  const float mean = sum / static_cast<float>(x.size());
  const float slope = projection / static_cast<float>(x.size());
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) {
    gradient[i] = factor * (gradient[i] - mean - (x[i] * slope));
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
    Standardise(values, static_cast<float>(norm.epsilon));
    ScaleAndShift(values, gain, bias);
    y.Write(row, values);
  });
}

void BackwardOnCpu(const Norm& norm, const Rows& x, const Rows& gradient, const Dropout* dropout) {
  // Fixed parts, added in order, keep the sums independent of which thread took what.
  const int64_t parts = std::min<int64_t>(CeilDiv(x.count(), 64), 64);
  const size_t width = x.width();
  std::vector<float> gain_sums(parts * width);
  std::vector<float> bias_sums(parts * width);
  const auto* const gain = norm.gain.weight.const_data_ptr<float>();
  at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    std::vector<float> values(width);
    std::vector<float> slopes(width);
    for (int64_t part = first; part < last; ++part) {
      const Range rows = Share({.begin = 0, .end = x.count()}, part, parts);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        x.Read(row, values);
        gradient.Read(row, slopes);
        const float factor = Standardise(values, static_cast<float>(norm.epsilon));
        BackwardRow(values, factor, gain, slopes.data(), &gain_sums[part * width],
                    &bias_sums[part * width]);
        gradient.Write(row, slopes);
        if (dropout == nullptr) continue;
        DropRowOnCpu(*dropout, row, 0, slopes);
        x.Write(row, slopes);
      }
    }
  });
  for (int64_t part = 0; part < parts; ++part) {
    AddRow({&gain_sums[part * width], width}, {norm.gain.gradient.data_ptr<float>(), width});
    AddRow({&bias_sums[part * width], width}, {norm.bias.gradient.data_ptr<float>(), width});
  }
}

// Returns the rows' statistics.
at::Tensor ForwardOnGpu(const Norm& norm, const at::Tensor& x, const at::Tensor& residual,
                        const at::Tensor& y, const Dropout& dropout) {
  at::Tensor statistics = at::empty({x.size(0), 2}, x.device());
  WithMatrixType({x, residual, y}, [&]<typename M> {
    LaunchOverRows(x, NormForwardKernel<M>{MaskOf(dropout),
                                           ViewOf(x),
                                           ViewOf(residual),
                                           ViewOf(y),
                                           {ViewOf(norm.gain.weight)},
                                           {ViewOf(norm.bias.weight)},
                                           static_cast<float>(norm.epsilon),
                                           static_cast<RowStatistics*>(statistics.data_ptr())});
  });
  return statistics;
}

void BackwardOnGpu(const Compute& compute, const Norm& norm, const NormState& state,
                   const at::Tensor& gradient, const Dropout* dropout,
                   const Parameter& input_bias) {
  // Registers allow kMaxNormThreads on each SM. Strips are as tall as lets them all run at once.
  constexpr int64_t kLeastHeight = 4;
  const int64_t rows = gradient.size(0);
  const auto threads = static_cast<int>(RoundUp(CeilDiv(gradient.size(1), kPack), kWarp));
  const int64_t resident = int64_t{compute.multiprocessors} * (kMaxNormThreads / threads);
  const int64_t height = std::max(kLeastHeight, CeilDiv(rows, resident));
  const Grid grid{.blocks = CeilDiv(rows, height), .threads = threads};

  const ColumnSums sums(grid.blocks, {norm.gain.gradient, norm.bias.gradient, input_bias.gradient});
  WithMatrixType({state.x, gradient}, [&]<typename M> {
    Launch(gradient.device(), grid,
           NormBackwardKernel<M>{
               .rows = rows,
               .height = height,
               .statistics = static_cast<const RowStatistics*>(state.statistics.const_data_ptr()),
               .sets_x = dropout != nullptr,
               .sums_input = input_bias.gradient.defined(),
               .mask = dropout != nullptr ? MaskOf(*dropout) : DropoutMask(),
               .x = ViewOf(state.x),
               .gradient = ViewOf(gradient),
               .gain = {ViewOf(norm.gain.weight)},
               .strip_sums = sums.strip_sums()});
  });
  sums.AddToTotals();
}

// The output, and each row's mean and reciprocal deviation.
auto NormReference(const Norm& norm, const at::Tensor& x) {
  return at::native_layer_norm(x, {x.size(1)}, norm.gain.weight, norm.bias.weight, norm.epsilon);
}

void BackwardReference(const Norm& norm, const at::Tensor& x, const at::Tensor& gradient) {
  const at::Tensor input = x.to(at::kFloat);
  const auto [output, mean, factor] = NormReference(norm, input);
  const auto [dx, dgain, dbias] =
      at::native_layer_norm_backward(gradient.to(at::kFloat), input, {x.size(1)}, mean, factor,
                                     norm.gain.weight, norm.bias.weight, {true, true, true});
  gradient.copy_(dx);
  norm.gain.gradient.add_(dgain);
  norm.bias.gradient.add_(dbias);
}

}  // namespace

bool HasFastNorm(const Compute& compute, int64_t width) {
  return compute.fast_cpu() || (compute.fast_gpu() && width <= int64_t{kMaxNormThreads} * kPack);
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
                  const at::Tensor& gradient, const Dropout* dropout, const Parameter& input_bias) {
  if (compute.fast_cpu()) {
    BackwardOnCpu(norm, Rows(state.x), Rows(gradient), dropout);
  } else if (HasFastNorm(compute, gradient.size(1))) {
    return BackwardOnGpu(compute, norm, state, gradient, dropout, input_bias);
  } else {
    BackwardReference(norm, state.x, gradient);
    if (dropout != nullptr) ApplyDropout(compute, *dropout, state.x.copy_(gradient));
  }
  if (!input_bias.gradient.defined()) return;
  AddBiasGradient(compute, input_bias, dropout != nullptr ? state.x : gradient);
}

}  // namespace drover
