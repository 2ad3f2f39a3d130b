#include "trainer/checks/kernel_checks.h"

#include <ATen/ops/tensor.h>

#include <array>

#include "optim/optimizer.h"
#include "trainer/checks/trial.h"
#include "trainer/kernels/activation.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/loss.h"
#include "trainer/kernels/norm.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

using Tensors = std::vector<at::Tensor>;

Tensors TryLinear(Trial& t) {
  const int64_t rows = t.Size(300);
  const int64_t in = t.Width(0, 200);
  const int64_t out = t.Width(0, 700);
  const Linear linear{.weight = t.RandomParameter({out, in}), .bias = t.RandomParameter({out})};
  const at::Tensor x = t.Noise(rows, in);
  const at::Tensor dy = t.Noise(rows, out);
  Tensors results = {t.Noise(rows, out), t.Floats({rows, out}),  t.Noise(rows, in),
                     t.Noise(rows, in),  linear.weight.gradient, linear.bias.gradient};
  LinearForward(t.compute, linear, x, results[0]);
  LinearForward(t.compute, linear, x, results[1]);
  SetInputGradient(t.compute, linear, dy, results[2]);
  AddInputGradient(t.compute, linear, dy, results[3]);
  AddWeightGradients(t.compute, linear, x, dy);
  return results;
}

Tensors TryNorm(Trial& t) {
  const int64_t rows = t.Size(500);
  const int64_t width = t.Width(7, rows < 100 ? 5000 : 300);
  const Norm norm{t.RandomParameter({width}), t.RandomParameter({width}), 1e-12};
  Tensors results = {norm.gain.gradient, norm.bias.gradient};
  for (const bool in_a_block : {false, true}) {
    const Tensors own = {t.Noise(rows, width), t.Noise(rows, width), t.Noise(rows, width)};
    const Dropout dropout = t.RandomDropout(in_a_block && rows % 2 == 0 ? 0.2 : 0, rows);
    AddNormForward(t.compute, norm, own[0], in_a_block ? t.Noise(rows, width) : at::Tensor(),
                   own[1], dropout);
    results.push_back(own[0].clone());
    NormBackward(t.compute, norm, own[0], own[2], in_a_block ? &dropout : nullptr);
    results.insert(results.end(), own.begin(), own.end());
  }
  return results;
}

template <Activation kActivation>
Tensors TryActivation(Trial& t) {
  const int64_t rows = 4 + t.Size(100);
  const int64_t width = t.Width(4, 500);
  const auto deviation = static_cast<double>(t.Size(30));
  const Parameter bias = t.RandomParameter({width});
  Tensors results = {t.Noise(rows, width, deviation), t.Noise(rows, width), t.Noise(rows, width),
                     bias.gradient};
  ActivationForward(t.compute, kActivation, bias, results[0], results[1]);
  ActivationBackward(t.compute, kActivation, bias, results[0], results[2]);
  return results;
}

Tensors TryDropout(Trial& t) {
  const int64_t rows = t.Size(100);
  const at::Tensor x = t.Noise(rows, t.Width(0, 500));
  ApplyDropout(t.compute, t.RandomDropout(0.3, rows), x);
  return {x};
}

Tensors TryCrossEntropy(Trial& t) {
  const int64_t rows = 8 + t.Size(100);
  const int64_t classes = t.Width(1, rows < 30 ? 30000 : 3000);
  Tensors results = {t.Floats({rows}), t.Floats({rows}), t.Noise(rows, classes)};
  const at::Tensor logits = t.Floats({rows, classes}, static_cast<double>(t.Size(40)));
  const at::Tensor labels = t.Integers(rows, 0, classes);
  labels[0] = -1;
  labels[1] = logits[1].argmax();
  CrossEntropy(t.compute, logits, labels, {results[0], results[1]}, 0.25, results[2]);
  return results;
}

Tensors TryTeacherLosses(Trial& t) {
  const int64_t rows = 8 + t.Size(100);
  const int64_t width = t.Width(8, rows < 30 ? 10000 : 3000);
  Tensors results = {t.Floats({rows}), t.Noise(rows, width, 0.01), t.Floats({rows}),
                     t.Noise(rows, width, 0.01)};
  const at::Tensor counted = t.Integers(rows, 0, 2);
  const at::Tensor logits = t.Floats({2, rows, width}, static_cast<double>(t.Size(20)));
  KlDivergence(t.compute, logits[0], logits[1], 0.5 + (3 * t.Unit()),
               {counted, results[0], 0.25, results[1]});
  const at::Tensor states = t.Noise(2 * rows, width).view({2, rows, width});
  CosineDistance(t.compute, states[0], states[1], {counted, results[2], 30, results[3]});
  return results;
}

template <bool kDropsOut>
Tensors TryAttention(Trial& t) {
  std::vector<int32_t> offsets = {0, 5};
  for (int i = 0; i < 3; ++i) offsets.push_back(offsets.back() + static_cast<int>(t.Size(300)));
  const int64_t rows = offsets.back();
  const int64_t heads = t.Size(4);
  const int64_t width = heads * t.Width(0, 72);
  Attention attention{.heads = heads,
                      .offsets = offsets,
                      .device_offsets = at::tensor(offsets).to(t.compute.device),
                      .dropout = t.RandomDropout(kDropsOut ? 0.2 : 0, rows),
                      .qkv = t.Noise(rows, 3 * width),
                      .context = t.Noise(rows, width)};
  const at::Tensor dqkv = t.Noise(rows, 3 * width);
  AttentionForward(t.compute, attention);
  AttentionBackward(t.compute, attention, t.Noise(rows, width), dqkv);
  if (!kDropsOut || !t.on_gpu) return {attention.context, dqkv};

  // Flash attention draws its own mask. The context is linear in the values, so this ratio is 1 if
  // the backward pass draws the same one.
  AttentionBackward(t.compute, attention, attention.context.clone(), dqkv);
  const auto values = [&](const at::Tensor& all) {
    return all.narrow(1, 2 * width, width).to(at::kFloat);
  };
  const at::Tensor squares = attention.context.to(at::kFloat).square().sum();
  return {values(dqkv).mul(values(attention.qkv)).sum().div(squares)};
}

Tensors TryOptimizer(Trial& t) {
  std::vector<TensorSpec> specs;
  for (const TensorRole role : {TensorRole::kEmbedding, TensorRole::kMatrix, TensorRole::kBias}) {
    const int64_t offset = specs.empty() ? 0 : specs.back().offset + specs.back().size();
    specs.push_back({"", {t.Size(200), t.Width(0, 300)}, role, offset});
  }
  Parameters parameters(specs, t.compute.device, t.compute.dtype);
  const at::Tensor& weights = parameters.weights().copy_(t.Floats(parameters.weights().sizes()));
  Optimizer optimizer({}, t.compute, parameters);
  for (int update = 1; update <= 3; ++update) {
    parameters.gradients().copy_(t.Floats(weights.sizes()));
    if (update == 2) parameters.gradients()[0] = INFINITY;
    optimizer.Update(/*learning_rate=*/0.5, update, /*loss_scale=*/update == 1 ? 1 : 1024);
  }
  return {weights, parameters.rounded(), optimizer.moments().first, optimizer.moments().second};
}

constexpr auto kChecks = std::to_array<KernelCheck>({
    {"linear", TryLinear},
    {"residual and LayerNorm", TryNorm},
    {"bias and GELU", TryActivation<ACTIVATION_GELU>},
    {"bias and tanh GELU", TryActivation<ACTIVATION_GELU_NEW>},
    {"dropout", TryDropout},
    {"cross entropy", TryCrossEntropy},
    {"KL and cosine", TryTeacherLosses},
    {"attention", TryAttention<false>},
    {"attention with dropout", TryAttention<true>},
    {"LAMB", TryOptimizer},
});

// A GPU's libraries round more often: flash attention, for one, rounds the probabilities.
double Tolerance(const Compute& compute) {
  const double on_cpu = compute.dtype == at::kFloat  ? 1e-5
                        : compute.dtype == at::kHalf ? 1e-3
                                                     : 6e-3;
  return compute.device.is_cpu() ? on_cpu : std::max(4 * on_cpu, 1e-4);
}

}  // namespace

std::span<const KernelCheck> KernelChecks() { return kChecks; }

double RelativeError(const at::Tensor& actual, const at::Tensor& expected) {
  const at::Tensor wanted = expected.cpu().to(at::kDouble);
  const auto distance = actual.cpu().to(at::kDouble).sub(wanted).norm().item<double>();
  const double error = distance == 0 ? 0 : distance / wanted.norm().item<double>();
  return std::isnan(error) ? INFINITY : error;
}

Comparison CompareWithReference(const KernelCheck& check, const Compute& compute, int seeds) {
  Comparison worst;
  worst.set_name(check.name);
  worst.set_tolerance(Tolerance(compute));
  for (int seed = 0; seed < seeds; ++seed) {
    Trial fast(compute, seed, compute.device.is_cuda());
    Trial plain({.dtype = compute.dtype, .reference = true}, seed, compute.device.is_cuda());
    const Tensors actual = check.run(fast);
    const Tensors expected = check.run(plain);
    for (size_t i = 0; i < actual.size(); ++i) {
      worst.set_error(std::max(worst.error(), RelativeError(actual[i], expected[i])));
    }
  }
  return worst;
}

}  // namespace drover
