#include "trainer/kernels/activation.h"

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>

#include "common/simd.h"
#include "device/launch.h"
#include "trainer/kernels/activation_gpu.h"
#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/column_sums.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/linear.h"

namespace drover {
namespace {

const char* Approximation(Activation activation) {
  return activation == ACTIVATION_GELU_NEW ? "tanh" : "none";
}

// Overwrites `x` with f(x). Unless `grad` is null, it also multiplies `grad` by f'(x).
template <ValueAndDerivative (*kFunction)(float)>
void Apply(std::span<float> x, float* grad) {
  if (grad == nullptr) {
#pragma omp simd
    for (size_t i = 0; i < x.size(); ++i) x[i] = kFunction(x[i]).value;
    return;
  }
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) {
    const float input = x[i];
    grad[i] *= kFunction(input).derivative;
    x[i] = kFunction(input).value;
  }
}

DROVER_VECTORIZED void ActivateRow(Activation activation, std::span<float> x, float* grad) {
  if (activation == ACTIVATION_GELU_NEW) {
    Apply<GeluTanh>(x, grad);
  } else {
    Apply<GeluErf>(x, grad);
  }
}

std::span<const float> BiasRow(const Parameter& bias) {
  return {bias.weight.const_data_ptr<float>(), static_cast<size_t>(bias.weight.numel())};
}

void ForwardOnCpu(Activation activation, std::span<const float> bias, const Rows& x,
                  const Rows& y) {
  ForEachRow(x, [&](int64_t row, std::span<float> values, std::span<float> /*unused*/) {
    x.Read(row, values);
    AddRow(bias, values);
    ActivateRow(activation, values, nullptr);
    y.Write(row, values);
  });
}

void BackwardOnCpu(Activation activation, const Parameter& bias, const Rows& x, const Rows& grad) {
  PartialColumnSums bias_sums(x);
  // If there are more threads than parts of the rows, the columns are split too.
  constexpr int64_t kColumnUnit = 256;
  const int threads = at::get_num_threads();
  const int64_t column_parts =
      std::min(CeilDiv(threads, bias_sums.parts()), CeilDiv(x.width(), kColumnUnit));
  ParallelFor(bias_sums.parts() * column_parts, threads, [&](int64_t task) {
    const int64_t part = task / column_parts;
    const Range rows = bias_sums.RowsOf(part);
    const Range columns = SplitRange(x.width(), kColumnUnit, task % column_parts, column_parts);
    const auto own = [&](auto row) { return row.subspan(columns.begin, columns.size()); };
    const std::span<const float> own_bias = own(BiasRow(bias));
    const auto [values, grads] = ScratchRows(columns.size());
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      x.Read(row, values, columns.begin);
      AddRow(own_bias, values);
      grad.Read(row, grads, columns.begin);
      ActivateRow(activation, values, grads.data());
      x.Write(row, values, columns.begin);
      grad.Write(row, grads, columns.begin);
      AddRow(grads, own(bias_sums.SumsOf(part)));
    }
  });
  bias_sums.AddTo(bias.gradient);
}

}  // namespace

void ActivationForward(const Compute& compute, Activation activation, const Parameter& bias,
                       const at::Tensor& x, const at::Tensor& y) {
  if (compute.fast_cpu()) {
    ForwardOnCpu(activation, BiasRow(bias), Rows(x), Rows(y));
  } else if (compute.fast_gpu()) {
    const gpu::Tiles tiles(x.size(0), x.size(1));
    gpu::WithMatrixType({x, y}, [&]<typename M> {
      gpu::Launch(x.device(), tiles.grid(),
                  gpu::GeluForwardKernel<M>{tiles,
                                            activation == ACTIVATION_GELU_NEW,
                                            {gpu::ViewOf(bias.weight)},
                                            gpu::ViewOf(x),
                                            gpu::ViewOf(y)});
    });
  } else {
    y.copy_(at::gelu(x.add(bias.weight), Approximation(activation)));
  }
}

void ActivationBackward(const Compute& compute, Activation activation, const Parameter& bias,
                        const at::Tensor& x, const at::Tensor& grad) {
  if (compute.fast_gpu()) {
    const gpu::Tiles tiles(x.size(0), x.size(1));
    const gpu::ColumnSums sums(tiles.strips(), {bias.gradient});
    gpu::WithMatrixType({x, grad}, [&]<typename M> {
      gpu::Launch(x.device(), tiles.grid(),
                  gpu::GeluBackwardKernel<M>{tiles,
                                             activation == ACTIVATION_GELU_NEW,
                                             {gpu::ViewOf(bias.weight)},
                                             gpu::ViewOf(x),
                                             gpu::ViewOf(grad),
                                             sums.strip_sums()});
    });
    sums.AddToTotals();
    return;
  }
  if (compute.fast_cpu()) return BackwardOnCpu(activation, bias, Rows(x), Rows(grad));
  const at::Tensor input = x.add(bias.weight);
  const at::Tensor grad_x =
      at::gelu_backward(grad.to(at::kFloat), input, Approximation(activation));
  grad.copy_(grad_x);
  x.copy_(at::gelu(input, Approximation(activation)));
  AddBiasGradient(compute, bias, grad_x);
}

}  // namespace drover
