#include "trainer/kernels/activation.h"

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>

#include "common/simd.h"
#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/cpu_rows.h"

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

}  // namespace

void ActivationForward(const Compute& compute, Activation activation, const at::Tensor& x,
                       const at::Tensor& y) {
  if (!compute.fast_cpu()) {
    at::Tensor out = y;
    at::gelu_out(out, x, Approximation(activation));
    return;
  }
  const Rows input(x);
  const Rows output(y);
  ForEachRow(input, [&](int64_t row, std::span<float> values, std::span<float> /*unused*/) {
    input.Read(row, values);
    ActivateRow(activation, values, nullptr);
    output.Write(row, values);
  });
}

void ActivationBackward(const Compute& compute, Activation activation, const at::Tensor& x,
                        const at::Tensor& gradient) {
  if (!compute.fast_cpu()) {
    gradient.copy_(at::gelu_backward(gradient, x, Approximation(activation)));
    x.copy_(at::gelu(x, Approximation(activation)));
    return;
  }
  const Rows inputs(x);
  const Rows gradients(gradient);
  ForEachRow(inputs, [&](int64_t row, std::span<float> values, std::span<float> slopes) {
    inputs.Read(row, values);
    gradients.Read(row, slopes);
    ActivateRow(activation, values, slopes.data());
    inputs.Write(row, values);
    gradients.Write(row, slopes);
  });
}

}  // namespace drover
