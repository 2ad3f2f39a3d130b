#include "trainer/checks/kernel_checks.h"

#include <array>
#include <set>

#include "common/job/heads.h"
#include "optim/exact_sum.h"
#include "optim/optimizer.h"
#include "trainer/checks/attention_checks.h"
#include "trainer/kernels/activation.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/lookup.h"
#include "trainer/kernels/loss.h"
#include "trainer/kernels/norm.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

using Results = std::vector<KernelResult>;
using Shapes = KernelShapes;

// One row of a result may be off by this many times the whole's tolerance.
constexpr double kRowAllowance = 4;

Results TryLinear(Trial& t) {
  const int64_t rows = t.Rows(300);
  const int64_t in = t.Width(&Shapes::embedding, 0, 200);
  const int64_t out = t.Width(&Shapes::hidden, 0, 700);
  const Linear linear{.weight = t.RandomParameter({out, in}), .bias = t.RandomParameter({out})};
  const at::Tensor x = t.Noise(rows, in);
  const at::Tensor dy = t.Noise(rows, out);
  // cuBLAS takes the bias of a 16-bit result in 16 bits.
  Results results = {t.Rounded("output", t.Noise(rows, out), 1.5),
                     t.InFp32("fp32 output", t.Floats({rows, out})),
                     t.Rounded("input's gradient", t.Noise(rows, in)),
                     t.Rounded("input's added gradient", t.Noise(rows, in)),
                     t.InFp32("weight's gradient", linear.weight.gradient),
                     t.InFp32("bias's gradient", linear.bias.gradient)};
  LinearForward(t.compute, linear, x, results[0].values);
  LinearForward(t.compute, linear, x, results[1].values);
  SetInputGradient(t.compute, linear, dy, results[2].values);
  AddInputGradient(t.compute, linear, dy, results[3].values);
  AddWeightGradients(t.compute, linear, x, dy);
  return results;
}

// As the embeddings use it: a sum of lookups in fp32, normalised into the job's precision.
Results TryEmbeddings(Trial& t) {
  const int64_t rows = t.Rows(200);
  const int64_t width = t.Width(&Shapes::embedding, 7, 300);
  std::vector<Lookup> lookups(2 + (rows % 2));
  for (Lookup& lookup : lookups) lookup = {t.Floats({20, width}), t.Integers(rows, 0, 20)};
  const at::Tensor sum = t.Floats({rows, width});
  SumLookups(t.compute, lookups, t.Floats({rows, width}), sum);

  const Norm norm{t.RandomParameter({width}), t.RandomParameter({width}), 1e-12};
  const at::Tensor y = t.Noise(rows, width);
  const at::Tensor gradient = t.Floats({rows, width});
  NormBackward(t.compute, norm, AddNormForward(t.compute, norm, sum, {}, y), gradient);
  return {t.InFp32("sum", sum), t.Rounded("output", y), t.InFp32("gradient", gradient),
          t.InFp32("gain's gradient", norm.gain.gradient),
          t.InFp32("bias's gradient", norm.bias.gradient)};
}

Results TryNorm(Trial& t) {
  const int64_t rows = t.Rows(500);
  const int64_t width = t.Width(&Shapes::hidden, 7, rows < 100 ? 5000 : 300);
  Results results;
  for (const double probability : {0.0, 0.2}) {
    const Norm norm{t.RandomParameter({width}), t.RandomParameter({width}), 1e-12};
    const Parameter input_bias = t.RandomParameter({width});
    const at::Tensor x = t.Noise(rows, width);
    const at::Tensor y = t.Noise(rows, width);
    const at::Tensor gradient = t.Noise(rows, width);
    const Dropout dropout = t.RandomDropout(probability, rows);
    const NormState state = AddNormForward(t.compute, norm, x, t.Noise(rows, width), y, dropout);
    results.push_back(t.Rounded("sum", x.clone()));
    NormBackward(t.compute, norm, state, gradient, probability > 0 ? &dropout : nullptr,
                 input_bias);
    // The reference rounds once more, between the dropout and the addition.
    results.insert(
        results.end(),
        {t.Rounded("output", y, 1.5), t.Rounded("sum's gradient", gradient),
         t.Rounded("input's gradient", x, 1.5), t.Rounded("gain's gradient", norm.gain.gradient),
         t.InFp32("bias's gradient", norm.bias.gradient),
         t.Rounded("input bias's gradient", input_bias.gradient, 1.5)});
  }
  return results;
}

template <Activation kActivation>
Results TryActivation(Trial& t) {
  const int64_t rows = 4 + t.Rows(100);
  const int64_t width = t.Width(&Shapes::intermediate, 4, 500);
  const auto deviation = static_cast<double>(t.shapes ? 2 : t.Size(30));
  const Parameter bias = t.RandomParameter({width});
  const at::Tensor x = t.Noise(rows, width, deviation);
  const at::Tensor y = t.Noise(rows, width);
  const at::Tensor gradient = t.Noise(rows, width);
  ActivationForward(t.compute, kActivation, bias, x, y);
  ActivationBackward(t.compute, kActivation, bias, x, gradient);
  return {t.Rounded("output", y), t.Rounded("recomputed output", x),
          t.Rounded("gradient", gradient), t.Rounded("bias's gradient", bias.gradient)};
}

Results TryDropout(Trial& t) {
  const int64_t rows = t.Rows(100);
  const at::Tensor x = t.Noise(rows, t.Width(&Shapes::hidden, 0, 500));
  ApplyDropout(t.compute, t.RandomDropout(0.3, rows), x);
  return {t.Rounded("output", x)};
}

// Logits as the heads lay them out. Their padding holds what a kernel must not take for a maximum.
at::Tensor RandomLogits(Trial& t, int64_t rows, int64_t classes, double deviation,
                        at::ScalarType type) {
  const at::Tensor logits = t.Floats({rows, classes}, deviation).to(type);
  const at::Tensor padded = logits.new_full({rows, PaddedWidth(t.compute, classes)}, 1000);
  return padded.narrow(1, 0, classes).copy_(logits);
}

// In training and then in scoring, each of which has its own type of logits on a GPU.
template <bool kHasTeacher>
Results TryLogitLoss(Trial& t) {
  const int64_t rows = t.shapes ? 8 : 8 + t.Size(60);
  const int64_t classes = t.Width(&Shapes::vocabulary, 8, rows < 20 ? 50000 : 3000);
  const auto deviation = static_cast<double>(t.shapes ? 3 : t.Size(kHasTeacher ? 20 : 40));
  Results results;
  for (const bool training : {true, false}) {
    const at::ScalarType type = training && t.tested.fast_gpu() ? t.compute.dtype : at::kFloat;
    const at::Tensor logits = RandomLogits(t, rows, classes, deviation, type);
    const at::Tensor labels = t.Integers(rows, 0, classes);
    labels.slice(0, 0, 2).fill_(-1);
    labels[2] = logits[2].argmax();
    labels[3] = classes - 1;
    labels[4] = 0;
    for (const int tie : {3, 4}) logits[tie][0] = logits[tie][classes - 1] = logits[tie].max();
    const SoftTargets teacher{.logits = RandomLogits(t, rows, classes, deviation, type),
                              .temperature = 0.5 + (3 * t.Unit()),
                              .counted = t.Integers(rows, 0, 2),
                              .divergences = t.Floats({rows}),
                              .scale = 0.5};
    teacher.counted[0] = 0;
    teacher.counted[1] = 1;
    const Scores scores{t.Floats({rows}), t.Floats({rows})};
    at::Tensor gradient;
    if (training)
      gradient = t.compute.fast_gpu() ? logits : logits.new_ones({rows, classes}, t.compute.dtype);

    CrossEntropy(t.compute, logits, labels, scores, 0.25, gradient,
                 kHasTeacher ? &teacher : nullptr);
    results.insert(results.end(),
                   {t.InFp32("loss", scores.loss), t.InFp32("accuracy", scores.correct)});
    if (kHasTeacher) results.push_back(t.InFp32("divergence", teacher.divergences));
    if (!training) continue;
    results.push_back(t.Rounded("gradient", gradient));
    const at::Tensor padding =
        gradient.as_strided({rows, gradient.stride(0)}, gradient.strides()).slice(1, classes);
    results.push_back(t.InFp32("padding's gradient", padding.abs().sum()));
  }
  return results;
}

Results TryTeacherLosses(Trial& t) {
  Results results = TryLogitLoss<true>(t);
  const int64_t rows = 8 + t.Rows(100);
  const int64_t width = t.Width(&Shapes::hidden, 8, rows < 30 ? 10000 : 3000);
  const at::Tensor states = t.Noise(2 * rows, width).view({2, rows, width});
  const RowLoss loss{t.Integers(rows, 0, 2), t.Floats({rows}), 30, t.Noise(rows, width, 0.01)};
  CosineDistance(t.compute, states[0], states[1], loss);
  results.insert(results.end(), {t.InFp32("cosine distance", loss.values),
                                 t.Rounded("cosine's gradient", loss.gradient)});
  return results;
}

template <OptimizerName kName>
Results TryOptimizer(Trial& t) {
  std::vector<TensorSpec> specs;
  for (const TensorRole role : {TensorRole::kEmbedding, TensorRole::kMatrix, TensorRole::kBias}) {
    const int64_t offset = specs.empty() ? 0 : specs.back().offset + specs.back().size();
    specs.push_back({"", {t.Rows(200), t.Width(&Shapes::hidden, 0, 300)}, role, offset});
  }
  Parameters parameters(specs, t.compute.device, t.compute.dtype);
  const at::Tensor& weights = parameters.weights().copy_(t.Floats(parameters.weights().sizes()));
  OptimizerConfig config;
  config.set_name(kName);
  Optimizer optimizer(config, t.compute, parameters);
  for (int update = 1; update <= 3; ++update) {
    parameters.gradients().copy_(t.Floats(weights.sizes()));
    if (update == 2) parameters.gradients()[0] = INFINITY;
    optimizer.Update(/*learning_rate=*/0.5, update, /*loss_scale=*/update == 1 ? 1 : 1024);
  }
  return {t.InFp32("weights", weights), t.Rounded("rounded weights", parameters.rounded()),
          t.InFp32("first moment", optimizer.moments().first),
          t.InFp32("second moment", optimizer.moments().second)};
}

Results TryExactSum(Trial& t) {
  constexpr int kTerms = 3;
  const int64_t size = t.Rows(100) * t.Width(&Shapes::hidden, 0, 100);
  ExactSum exact(t.compute, size);
  const at::Tensor terms = t.Floats({kTerms, size});
  for (int i = 0; i < kTerms; ++i) exact.Take(terms[i], kTerms);
  const at::Tensor sum = t.Floats({size});
  exact.MoveTo(sum);
  return {{"sum", sum, /*tolerance=*/0}, {"cleared terms", terms, /*tolerance=*/0}};
}

bool Always(const Job& /*job*/, const ModelConfig& /*model*/) { return true; }

template <Activation kActivation>
bool Activates(const Job& /*job*/, const ModelConfig& model) {
  return model.hidden_act() == kActivation;
}

bool DropsStates(const Job& job, const ModelConfig& /*model*/) {
  return job.model().hidden_dropout_prob() + job.model().classifier_dropout_prob() > 0;
}

bool DropsAttention(const Job& job, const ModelConfig& /*model*/) {
  return job.model().attention_probs_dropout_prob() > 0;
}

bool PredictsTokens(const Job& /*job*/, const ModelConfig& model) { return !HasTaskHead(model); }

bool DistilsTokens(const Job& job, const ModelConfig& model) {
  return job.has_distill() && !HasTaskHead(model);
}

template <OptimizerName kName>
bool Optimizes(const Job& job, const ModelConfig& /*model*/) {
  return job.optimizer().name() == kName;
}

bool SumsExactly(const Job& job, const ModelConfig& /*model*/) { return job.reproducible(); }

constexpr auto kChecks = std::to_array<KernelCheck>({
    {"linear", TryLinear, Always},
    {"embeddings", TryEmbeddings, Always},
    {"residual and LayerNorm", TryNorm, Always},
    {"bias and GELU", TryActivation<ACTIVATION_GELU>, Activates<ACTIVATION_GELU>},
    {"bias and tanh GELU", TryActivation<ACTIVATION_GELU_NEW>, Activates<ACTIVATION_GELU_NEW>},
    {"dropout", TryDropout, DropsStates},
    {"cross entropy", TryLogitLoss<false>, PredictsTokens},
    {"KL and cosine", TryTeacherLosses, DistilsTokens},
    {"attention", TryAttention, Always},
    {"attention with dropout", TryAttentionWithDropout, DropsAttention},
    {"LAMB", TryOptimizer<OPTIMIZER_NAME_LAMB>, Optimizes<OPTIMIZER_NAME_LAMB>},
    {"AdamW", TryOptimizer<OPTIMIZER_NAME_ADAMW>, Optimizes<OPTIMIZER_NAME_ADAMW>},
    {"exact sum", TryExactSum, SumsExactly},
});

// As a share of the row's own norm, or of a typical row's if that is more. A vector's rows are its
// elements.
double WorstRowError(const at::Tensor& actual, const at::Tensor& expected) {
  const auto squares = [](const at::Tensor& x) {
    return x.reshape({x.dim() > 0 ? x.size(0) : 1, -1}).square().sum(1);
  };
  const at::Tensor wanted = expected.cpu().to(at::kDouble);
  const at::Tensor sizes = squares(wanted);
  const at::Tensor errors = squares(actual.cpu().to(at::kDouble).sub(wanted));
  return errors.div(sizes.clamp_min(sizes.mean())).nan_to_num(0).max().sqrt().item<double>();
}

// Replaces `worst` with any result of this trial that is further off.
void CompareOnce(const KernelCheck& check, const Compute& compute, int seed,
                 const std::optional<KernelShapes>& shapes, Comparison& worst) {
  Trial fast(compute, compute, seed, shapes);
  Results results = check.run(fast);
  if (!results[0].expected.defined()) {
    Trial plain({.dtype = compute.dtype, .reference = true}, compute, seed, shapes);
    const Results expected = check.run(plain);
    for (size_t i = 0; i < results.size(); ++i) results[i].expected = expected[i].values;
  }
  for (const auto& [name, values, tolerance, expected] : results) {
    const double error =
        std::max(RelativeError(values, expected), WorstRowError(values, expected) / kRowAllowance);
    const auto excess = [](double found, double allowed) {
      return found == 0 ? 0 : found / allowed;
    };
    if (worst.has_name() && excess(error, tolerance) <= excess(worst.error(), worst.tolerance())) {
      continue;
    }
    worst.set_name(check.name);
    worst.set_result(name);
    worst.set_error(error);
    worst.set_tolerance(tolerance);
  }
}

}  // namespace

std::span<const KernelCheck> KernelChecks() { return kChecks; }

KernelShapes ShapesOf(const Job& job, const ModelConfig& model) {
  std::set<int> lengths;
  for (const Phase& phase : job.phases()) lengths.insert(phase.length());
  return {.hidden = model.hidden_size(),
          .intermediate = model.intermediate_size(),
          .embedding = model.embedding_size(),
          .head_size = model.hidden_size() / model.num_attention_heads(),
          .vocabulary = model.vocab_size(),
          .lengths = {lengths.begin(), lengths.end()}};
}

double RelativeError(const at::Tensor& actual, const at::Tensor& expected) {
  const at::Tensor wanted = expected.cpu().to(at::kDouble);
  const auto distance = actual.cpu().to(at::kDouble).sub(wanted).norm().item<double>();
  const double error = distance == 0 ? 0 : distance / wanted.norm().item<double>();
  return std::isnan(error) ? INFINITY : error;
}

Comparison CompareWithReference(const KernelCheck& check, const Compute& compute, int seeds) {
  Comparison worst;
  for (int seed = 0; seed < seeds; ++seed) CompareOnce(check, compute, seed, {}, worst);
  return worst;
}

Comparison CompareWithReference(const KernelCheck& check, const Compute& compute,
                                const KernelShapes& shapes) {
  Comparison worst;
  CompareOnce(check, compute, /*seed=*/0, shapes, worst);
  return worst;
}

}  // namespace drover
