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

// `gradient` may be null.
template <ValueAndSlope (*kFunction)(float)>
void Apply(std::span<float> x, float* gradient) {
  if (gradient == nullptr) {
#pragma omp simd
    for (size_t i = 0; i < x.size(); ++i) x[i] = kFunction(x[i]).value;
    return;
  }
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i) {
    const float input = x[i];
    gradient[i] *= kFunction(input).slope;
    x[i] = kFunction(input).value;
  }
}

DROVER_VECTORIZED void ActivateRow(Activation activation, std::span<float> x, float* gradient) {
  if (activation == ACTIVATION_GELU_NEW) {
    Apply<GeluTanh>(x, gradient);
  } else {
    Apply<GeluErf>(x, gradient);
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

void BackwardOnCpu(Activation activation, std::span<const float> bias, const Rows& x,
                   const Rows& gradient) {
  ForEachRow(x, [&](int64_t row, std::span<float> values, std::span<float> slopes) {
    x.Read(row, values);
    AddRow(bias, values);
    gradient.Read(row, slopes);
    ActivateRow(activation, values, slopes.data());
    x.Write(row, values);
    gradient.Write(row, slopes);
  });
}

}  // namespace

void ActivationForward(const Compute& compute, Activation activation, const Parameter& bias,
                       const at::Tensor& x, const at::Tensor& y) {
  if (compute.fast_cpu()) {
    ForwardOnCpu(activation, BiasRow(bias), Rows(x), Rows(y));
  } else if (compute.fast_gpu()) {
    const Tiles tiles(x.size(0), x.size(1));
    WithMatrixType({x, y}, [&]<typename M> {
      Launch(x.device(), tiles.grid(),
             GeluForwardKernel<M>{tiles,
                                  activation == ACTIVATION_GELU_NEW,
                                  {ViewOf(bias.weight)},
                                  ViewOf(x),
                                  ViewOf(y)});
    });
  } else {
    y.copy_(at::gelu(x.add(bias.weight), Approximation(activation)));
  }
}

void ActivationBackward(const Compute& compute, Activation activation, const Parameter& bias,
                        const at::Tensor& x, const at::Tensor& gradient) {
  if (compute.fast_gpu()) {
    const Tiles tiles(x.size(0), x.size(1));
    const ColumnSums sums(tiles.strips(), {bias.gradient});
    WithMatrixType({x, gradient}, [&]<typename M> {
      Launch(x.device(), tiles.grid(),
             GeluBackwardKernel<M>{tiles,
                                   activation == ACTIVATION_GELU_NEW,
                                   {ViewOf(bias.weight)},
                                   ViewOf(x),
                                   ViewOf(gradient),
                                   sums.strip_sums()});
    });
    sums.AddToTotals();
    return;
  }
  if (compute.fast_cpu()) {
    BackwardOnCpu(activation, BiasRow(bias), Rows(x), Rows(gradient));
  } else {
    const at::Tensor input = x.add(bias.weight);
    gradient.copy_(at::gelu_backward(gradient.to(at::kFloat), input, Approximation(activation)));
    x.copy_(at::gelu(input, Approximation(activation)));
  }
  AddBiasGradient(compute, bias, gradient);
}

}  // namespace drover
