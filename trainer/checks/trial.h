#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include <cmath>
#include <optional>
#include <vector>

#include "common/random.h"
#include "common/ranges.h"
#include "optim/parameters.h"
#include "trainer/kernels/dropout.h"

namespace drover {

// The sizes at which a job runs its kernels.
struct KernelShapes {
  int64_t hidden = 0;
  int64_t intermediate = 0;
  int64_t embedding = 0;
  int64_t head_size = 0;
  int64_t vocabulary = 0;
  std::vector<int> lengths;
};

// Something that a kernel wrote, and how far from its reference it may be.
struct KernelResult {
  const char* name;
  at::Tensor values;
  double tolerance;
  at::Tensor expected;  // Only where running the reference kernel would not give it.
};

// The random inputs of one run of a kernel. A seed gives the same ones on every device.
class Trial {
 public:
  // Sizes are drawn at random unless there are `job_shapes`.
  Trial(const Compute& own, const Compute& under_test, int seed,
        std::optional<KernelShapes> job_shapes = {})
      : compute(own),
        tested(under_test),
        shapes(std::move(job_shapes)),
        seed_(seed),
        random_(seed),
        generator_(at::detail::createCPUGenerator(seed)) {}

  // Often tiny, and otherwise up to `most`.
  int64_t Size(int64_t most) { return 1 + random_.Below(random_.Below(4) == 0 ? 3 : most); }

  // A number of rows, as Size gives it. A job's rows are wide, so it gets only a few strips of
  // them, of which the last is not full.
  int64_t Rows(int64_t most) { return shapes ? 37 : Size(most); }

  // The job's `size`. Otherwise, for even seeds, it is round as in real models, where a GPU takes
  // other paths.
  int64_t Width(int64_t KernelShapes::* size, int64_t least, int64_t most) {
    if (shapes) return (*shapes).*size;
    return seed_ % 2 == 0 ? RoundUp(least + 1 + random_.Below(most), 8) : least + Size(most);
  }

  double Unit() { return random_.Unit(); }

  at::Tensor Floats(at::IntArrayRef shape, double deviation = 1) {
    return at::randn(shape, generator_).mul_(deviation).to(compute.device);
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

  // A result that both sides compute in fp32 from the same numbers. A GPU's tensor cores and
  // exponentials are less exact than a CPU's.
  KernelResult InFp32(const char* name, const at::Tensor& values) const {
    return {name, values, tested.device.is_cpu() ? 1e-5 : 1e-4};
  }

  // One that rounding to the job's precision has touched. It may be off by `units` in the last
  // place, and by more if it has too few elements for that to average out.
  KernelResult Rounded(const char* name, const at::Tensor& values, double units = 1) const {
    if (compute.dtype == at::kFloat) return InFp32(name, values);
    const double unit = compute.dtype == at::kHalf ? 0x1p-11 : 0x1p-8;
    return {name, values, units * unit * (1 + (2 / std::sqrt(values.numel())))};
  }

  const Compute compute;
  const Compute tested;  // The fast side of the comparison, on both sides.
  const std::optional<KernelShapes> shapes;

 private:
  int seed_;
  Random random_;
  at::Generator generator_;
};

}  // namespace drover
