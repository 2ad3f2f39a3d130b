// Each fast CPU kernel against its reference, on seeded odd shapes in both precisions.
#include <ATen/Context.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "common/random.h"
#include "tests/trainer/tensors.h"
#include "trainer/kernels/activation.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/loss.h"
#include "trainer/kernels/norm.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

using Tensors = std::vector<at::Tensor>;

class KernelTest : public testing::TestWithParam<at::ScalarType> {
 protected:
  // Runs `kernel` both ways, on the same random inputs, and compares what it returns.
  void Compare(const std::function<Tensors(const Compute&)>& kernel) {
    for (int seed = 0; seed < 12; ++seed) {
      std::vector<Tensors> results;
      for (const bool reference : {false, true}) {
        at::manual_seed(seed);
        random_ = Random(seed);
        results.push_back(kernel({.dtype = GetParam(), .reference = reference}));
      }
      for (size_t i = 0; i < results[0].size(); ++i) {
        EXPECT_TRUE(IsClose(results[0][i], results[1][i], GetParam() == at::kFloat ? 1e-5 : 6e-3))
            << "seed " << seed << ", output " << i;
      }
    }
  }

  int64_t Size(int64_t most) { return 1 + random_.Below(random_.Below(4) == 0 ? 3 : most); }

  static at::Tensor Noise(int64_t rows, int64_t width) {
    return at::randn({rows, width}).to(GetParam());
  }

  static Parameter RandomParameter(at::IntArrayRef shape) {
    const at::Tensor weight = at::randn(shape);
    return {.weight = weight, .rounded = weight.to(GetParam()), .gradient = at::randn(shape)};
  }

  static Dropout RandomDropout(double probability, int64_t rows) {
    return {probability, 3, at::randint(INT32_MIN, INT32_MAX, {rows}, at::kInt)};
  }

  Random random_{0};
};

TEST_P(KernelTest, Linear) {
  Compare([&](const Compute& compute) -> Tensors {
    const int64_t rows = Size(300);
    const int64_t in = Size(200);
    const int64_t out = Size(700);
    const Linear linear{.weight = RandomParameter({out, in}), .bias = RandomParameter({out})};
    const at::Tensor x = Noise(rows, in);
    const at::Tensor dy = Noise(rows, out);
    const Tensors results = {Noise(rows, out), at::randn({rows, out}), Noise(rows, in),
                             Noise(rows, in),  linear.weight.gradient, linear.bias.gradient};
    LinearForward(compute, linear, x, results[0]);
    LinearForward(compute, linear, x, results[1]);
    SetInputGradient(compute, linear, dy, results[2]);
    AddInputGradient(compute, linear, dy, results[3]);
    AddWeightGradients(compute, linear, x, dy);
    return results;
  });
}

TEST_P(KernelTest, Norm) {
  Compare([&](const Compute& compute) -> Tensors {
    const int64_t rows = Size(500);
    const int64_t width = 7 + Size(300);
    const Norm norm{RandomParameter({width}), RandomParameter({width}), 1e-12};
    const Tensors results = {Noise(rows, width), Noise(rows, width), Noise(rows, width),
                             norm.gain.gradient, norm.bias.gradient};
    AddNormForward(compute, norm, results[0], rows % 2 == 0 ? Noise(rows, width) : at::Tensor(),
                   results[1]);
    NormBackward(compute, norm, results[0], results[2]);
    return results;
  });
}

TEST_P(KernelTest, Activation) {
  for (const Activation activation : {ACTIVATION_GELU, ACTIVATION_GELU_NEW}) {
    Compare([&](const Compute& compute) -> Tensors {
      const int64_t rows = 4 + Size(100);
      const int64_t width = 4 + Size(500);
      const Tensors results = {Noise(rows, width).mul(Size(30)), Noise(rows, width),
                               Noise(rows, width)};
      ActivationForward(compute, activation, results[0], results[1]);
      ActivationBackward(compute, activation, results[0], results[2]);
      return results;
    });
  }
}

TEST_P(KernelTest, Dropout) {
  Compare([&](const Compute& compute) -> Tensors {
    const int64_t rows = Size(100);
    const at::Tensor x = Noise(rows, Size(500));
    ApplyDropout(compute, RandomDropout(0.3, rows), x);
    return {x};
  });
}

TEST_P(KernelTest, CrossEntropy) {
  Compare([&](const Compute& compute) -> Tensors {
    const int64_t rows = 8 + Size(100);
    const int64_t classes = 1 + Size(3000);
    const Tensors results = {at::randn({rows}), at::randn({rows}), Noise(rows, classes)};
    const at::Tensor logits = at::randn({rows, classes}).mul(Size(40));
    const at::Tensor labels = at::randint(classes, {rows}, at::kInt);
    labels[0] = -1;
    labels[1] = logits[1].argmax();
    CrossEntropy(compute, logits, labels, {results[0], results[1]}, 0.25, results[2]);
    return results;
  });
}

TEST_P(KernelTest, TeacherLosses) {
  Compare([&](const Compute& compute) -> Tensors {
    const int64_t rows = 8 + Size(100);
    const int64_t width = 8 + Size(3000);
    const Tensors results = {at::randn({rows}), Noise(rows, width).mul(0.01), at::randn({rows}),
                             Noise(rows, width).mul(0.01)};
    const at::Tensor counted = at::randint(2, {rows}, at::kInt);
    const at::Tensor logits = at::randn({2, rows, width}).mul(Size(20));
    KlDivergence(compute, logits[0], logits[1], 0.5 + (3 * random_.Unit()),
                 {counted, results[0], 0.25, results[1]});
    const at::Tensor states = Noise(2 * rows, width).view({2, rows, width});
    CosineDistance(compute, states[0], states[1], {counted, results[2], 30, results[3]});
    return results;
  });
}

TEST_P(KernelTest, Attention) {
  for (const double probability : {0.0, 0.2}) {
    Compare([&](const Compute& compute) -> Tensors {
      std::vector<int32_t> offsets = {0, 5};
      for (int i = 0; i < 3; ++i) offsets.push_back(offsets.back() + static_cast<int>(Size(300)));
      const int64_t rows = offsets.back();
      const int64_t heads = Size(4);
      const int64_t width = heads * Size(40);
      Attention attention{.heads = heads,
                          .offsets = offsets,
                          .dropout = RandomDropout(probability, rows),
                          .qkv = Noise(rows, 3 * width),
                          .context = Noise(rows, width)};
      const at::Tensor dqkv = Noise(rows, 3 * width);
      AttentionForward(compute, attention);
      AttentionBackward(compute, attention, Noise(rows, width), dqkv);
      return {attention.context, dqkv};
    });
  }
}

TEST_P(KernelTest, DropoutKeepsItsRateAndSitesAreIndependent) {
  at::manual_seed(1);
  Dropout dropout = RandomDropout(0.1, 500);
  const at::Tensor first = Noise(500, 800).fill_(1);
  const at::Tensor second = first.clone();
  ApplyDropout({}, dropout, first);
  ++dropout.site;
  ApplyDropout({}, dropout, second);
  const auto share = [](const at::Tensor& flags) {
    return flags.to(at::kDouble).mean().item<double>();
  };
  EXPECT_NEAR(share(first), 1, 0.005);
  EXPECT_NEAR(share(first.eq(0)), 0.1, 0.002);
  EXPECT_NEAR(share(first.add(second).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(share(first.add(first.roll(1, 0)).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(share(first.add(first.roll(1, 1)).eq(0)), 0.01, 0.001);
}

INSTANTIATE_TEST_SUITE_P(Cpu, KernelTest, testing::Values(at::kFloat, at::kBFloat16),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace drover
