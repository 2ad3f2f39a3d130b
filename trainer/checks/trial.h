#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "common/random.h"
#include "common/ranges.h"
#include "optim/parameters.h"
#include "trainer/kernels/dropout.h"

namespace drover {

// The random inputs of one run of a kernel. A seed gives the same ones on every device.
class Trial {
 public:
  Trial(const Compute& how, int seed, bool for_gpu)
      : compute(how),
        on_gpu(for_gpu),
        seed_(seed),
        random_(seed),
        generator_(at::detail::createCPUGenerator(seed)) {}

  // Often tiny, and otherwise up to `most`.
  int64_t Size(int64_t most) { return 1 + random_.Below(random_.Below(4) == 0 ? 3 : most); }

  // For even seeds it is round, as in real models, where a GPU takes other paths.
  int64_t Width(int64_t least, int64_t most) {
    return seed_ % 2 == 0 ? RoundUp(least + 1 + random_.Below(most), 8) : least + Size(most);
  }

  double Unit() { return random_.Unit(); }

  at::Tensor Floats(at::IntArrayRef shape, double deviation = 1) {
    return at::randn(shape, generator_).mul(deviation).to(compute.device);
  }

  at::Tensor Noise(int64_t rows, int64_t width, double deviation = 1) {
    return Floats({rows, width}, deviation).to(compute.dtype);
  }

  at::Tensor Integers(int64_t rows, int64_t low, int64_t high) {
    return at::randint(low, high, {rows}, generator_, at::kInt).to(compute.device);
  }

  Parameter RandomParameter(at::IntArrayRef shape) {
    const at::Tensor weight = Floats(shape);
    return {.weight = weight, .rounded = weight.to(compute.dtype), .gradient = Floats(shape)};
  }

  Dropout RandomDropout(double probability, int64_t rows) {
    return {probability, 3, Integers(rows, INT32_MIN, INT32_MAX)};
  }

  const Compute compute;
  const bool on_gpu;  // Either side of the comparison is.

 private:
  int seed_;
  Random random_;
  at::Generator generator_;
};

}  // namespace drover
