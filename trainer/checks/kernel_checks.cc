#include "trainer/checks/kernel_checks.h"

#include <array>
#include <set>

#include "artifacts/families/family.h"
#include "common/job/heads.h"
#include "optim/exact_sum.h"
#include "optim/optimizer.h"
#include "trainer/checks/attention_checks.h"
#include "trainer/checks/pre_norm_checks.h"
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

// The error of a single row may be this many times the tolerance of the whole tensor.
constexpr double kRowAllowance = 4;

Results RunLinear(Trial& t) {
  const int64_t rows = t.Rows(300);
  const int64_t in = t.Width(&Shapes::embedding, 0, 200);
  const int64_t out = t.Width(&Shapes::hidden, 0, 700);
  const Linear linear{.weight = t.RandomParameter({out, in}), .bias = t.RandomParameter({out})};
  const at::Tensor x = t.RandomMatrix(rows, in);
  const at::Tensor grad_y = t.RandomMatrix(rows, out);
  // The output's tolerance is wider because cuBLAS adds a 16-bit bias to a 16-bit result.
  Results results = {t.RoundedResult("output", t.RandomMatrix(rows, out), 1.5),
                     t.Fp32Result("fp32 output", t.RandomFp32({rows, out})),
                     t.RoundedResult("input's gradient", t.RandomMatrix(rows, in)),
                     t.RoundedResult("input's added gradient", t.RandomMatrix(rows, in)),
                     t.Fp32Result("weight's gradient", linear.weight.gradient),
                     t.Fp32Result("bias's gradient", linear.bias.gradient)};
  LinearForward(t.compute, linear, x, results[0].values);
  LinearForward(t.compute, linear, x, results[1].values);
  SetInputGradient(t.compute, linear, grad_y, results[2].values);
  AddInputGradient(t.compute, linear, grad_y, results[3].values);
  AddWeightGradients(t.compute, linear, x, grad_y);
  return results;
}

// Runs the kernels of the embedding layer: a sum of lookups in fp32, and then a LayerNorm whose
// output is in the compute dtype.
Results RunEmbeddings(Trial& t) {
  const int64_t rows = t.Rows(200);
  const int64_t width = t.Width(&Shapes::embedding, 7, 300);
  std::vector<Lookup> lookups(1 + (rows % 3));
  for (Lookup& lookup : lookups) lookup = {t.RandomFp32({20, width}), t.RandomInts(rows, 0, 20)};
  const at::Tensor sum = t.RandomFp32({rows, width});
  SumLookups(t.compute, lookups, t.RandomFp32({rows, width}), sum);

  const Norm norm{t.RandomParameter({width}), t.RandomParameter({width}), 1e-12};
  const at::Tensor y = t.RandomMatrix(rows, width);
  const at::Tensor gradient = t.RandomFp32({rows, width});
  NormBackward(t.compute, norm, AddNormForward(t.compute, norm, sum, {}, y), gradient);
  return {t.Fp32Result("sum", sum), t.RoundedResult("output", y),
          t.Fp32Result("gradient", gradient), t.Fp32Result("gain's gradient", norm.gain.gradient),
          t.Fp32Result("bias's gradient", norm.bias.gradient)};
}

Results RunNorm(Trial& t) {
  const int64_t rows = t.Rows(500);
  const int64_t width = t.Width(&Shapes::hidden, 7, rows < 100 ? 5000 : 300);
  Results results;
  for (const double probability : {0.0, 0.2}) {
    const Norm norm{t.RandomParameter({width}), t.RandomParameter({width}), 1e-12};
    const Parameter input_bias = t.RandomParameter({width});
    const at::Tensor x = t.RandomMatrix(rows, width);
    const at::Tensor y = t.RandomMatrix(rows, width);
    const at::Tensor gradient = t.RandomMatrix(rows, width);
    const Dropout dropout = t.RandomDropout(probability, rows);
    const NormState state =
        AddNormForward(t.compute, norm, x, t.RandomMatrix(rows, width), y, dropout);
    results.push_back(t.RoundedResult("sum", x.clone()));
    NormBackward(t.compute, norm, state, gradient, probability > 0 ? &dropout : nullptr,
                 input_bias);
    // Some tolerances are wider because the reference also rounds between dropout and the addition.
    results.insert(results.end(),
                   {t.RoundedResult("output", y, 1.5), t.RoundedResult("sum's gradient", gradient),
                    t.RoundedResult("input's gradient", x, 1.5),
                    t.RoundedResult("gain's gradient", norm.gain.gradient),
                    t.Fp32Result("bias's gradient", norm.bias.gradient),
                    t.RoundedResult("input bias's gradient", input_bias.gradient, 1.5)});
  }
  return results;
}

template <Activation kActivation>
Results RunActivation(Trial& t) {
  const int64_t rows = 4 + t.Rows(100);
  const int64_t width = t.Width(&Shapes::intermediate, 4, 500);
  const auto deviation = static_cast<double>(t.shapes ? 2 : t.Size(30));
  const Parameter bias = t.RandomParameter({width});
  const at::Tensor x = t.RandomMatrix(rows, width, deviation);
  const at::Tensor y = t.RandomMatrix(rows, width);
  const at::Tensor gradient = t.RandomMatrix(rows, width);
  ActivationForward(t.compute, kActivation, bias, x, y);
  ActivationBackward(t.compute, kActivation, bias, x, gradient);
  return {t.RoundedResult("output", y), t.RoundedResult("recomputed output", x),
          t.RoundedResult("gradient", gradient), t.RoundedResult("bias's gradient", bias.gradient)};
}

Results RunDropout(Trial& t) {
  const int64_t rows = t.Rows(100);
  const at::Tensor x = t.RandomMatrix(rows, t.Width(&Shapes::hidden, 0, 500));
  ApplyDropout(t.compute, t.RandomDropout(0.3, rows), x);
  return {t.RoundedResult("output", x)};
}

// Returns random [rows, classes] logits with padded rows, as the model's heads allocate them. The
// padding holds large values, which expose a kernel that includes it in a row's maximum.
at::Tensor RandomLogits(Trial& t, int64_t rows, int64_t classes, double deviation,
                        at::ScalarType type) {
  const at::Tensor logits = t.RandomFp32({rows, classes}, deviation).to(type);
  const at::Tensor padded = logits.new_full({rows, PaddedWidth(t.compute, classes)}, 1000);
  return padded.narrow(1, 0, classes).copy_(logits);
}

// Runs CrossEntropy as in training and then as in evaluation, because on a GPU training has logits
// in the compute dtype and evaluation in fp32.
template <bool kHasTeacher>
Results RunLogitLoss(Trial& t) {
  const int64_t rows = t.shapes ? 8 : 8 + t.Size(60);
  const int64_t classes = t.Width(&Shapes::vocabulary, 8, rows < 20 ? 50000 : 3000);
  const auto deviation = static_cast<double>(t.shapes ? 3 : t.Size(kHasTeacher ? 20 : 40));
  Results results;
  for (const bool training : {true, false}) {
    const at::ScalarType type = training && t.tested.fast_gpu() ? t.compute.dtype : at::kFloat;
    const at::Tensor logits = RandomLogits(t, rows, classes, deviation, type);
    const at::Tensor labels = t.RandomInts(rows, 0, classes);
    labels.slice(0, 0, 2).fill_(-1);
    labels[2] = logits[2].argmax();
    labels[3] = classes - 1;
    labels[4] = 0;
    for (const int tie : {3, 4}) logits[tie][0] = logits[tie][classes - 1] = logits[tie].max();
    const SoftTargets teacher{.logits = RandomLogits(t, rows, classes, deviation, type),
                              .temperature = 0.5 + (3 * t.Unit()),
                              .counted = t.RandomInts(rows, 0, 2),
                              .divergences = t.RandomFp32({rows}),
                              .scale = 0.5};
    teacher.counted[0] = 0;
    teacher.counted[1] = 1;
    const Scores scores{t.RandomFp32({rows}), t.RandomFp32({rows})};
    at::Tensor gradient;
    if (training)
      gradient = t.compute.fast_gpu() ? logits : logits.new_ones({rows, classes}, t.compute.dtype);

    CrossEntropy(t.compute, logits, labels, scores, 0.25, gradient,
                 kHasTeacher ? &teacher : nullptr);
    results.insert(results.end(),
                   {t.Fp32Result("loss", scores.loss), t.Fp32Result("accuracy", scores.correct)});
    if (kHasTeacher) results.push_back(t.Fp32Result("divergence", teacher.divergences));
    if (!training) continue;
    results.push_back(t.RoundedResult("gradient", gradient));
    const at::Tensor padding =
        gradient.as_strided({rows, gradient.stride(0)}, gradient.strides()).slice(1, classes);
    results.push_back(t.Fp32Result("padding's gradient", padding.abs().sum()));
  }
  return results;
}

Results RunTeacherLosses(Trial& t) {
  Results results = RunLogitLoss<true>(t);
  const int64_t rows = 8 + t.Rows(100);
  const int64_t width = t.Width(&Shapes::hidden, 8, rows < 30 ? 10000 : 3000);
  const at::Tensor states = t.RandomMatrix(2 * rows, width).view({2, rows, width});
  const RowLoss loss{t.RandomInts(rows, 0, 2), t.RandomFp32({rows}), 30,
                     t.RandomMatrix(rows, width, 0.01)};
  CosineDistance(t.compute, states[0], states[1], loss);
  results.insert(results.end(), {t.Fp32Result("cosine distance", loss.values),
                                 t.RoundedResult("cosine's gradient", loss.gradient)});
  return results;
}

template <OptimizerName kName>
Results RunOptimizer(Trial& t) {
  std::vector<TensorSpec> specs;
  for (const TensorRole role : {TensorRole::kEmbedding, TensorRole::kMatrix, TensorRole::kBias}) {
    const int64_t offset = specs.empty() ? 0 : specs.back().offset + specs.back().size();
    specs.push_back({"", {t.Rows(200), t.Width(&Shapes::hidden, 0, 300)}, role, offset});
    specs.back().in_block = true;
  }
  Parameters parameters(specs, t.compute.device, t.compute.dtype);
  const at::Tensor& weights =
      parameters.weights().copy_(t.RandomFp32(parameters.weights().sizes()));
  OptimizerConfig config;
  config.set_name(kName);
  Optimizer optimizer(config, t.compute, parameters);
  for (int update = 1; update <= 3; ++update) {
    parameters.gradients().copy_(t.RandomFp32(weights.sizes()));
    if (update == 2) parameters.gradients()[0] = INFINITY;
    optimizer.Update(/*learning_rate=*/0.5, update, /*loss_scale=*/update == 1 ? 1 : 1024);
    // Orthogonalization is left out, because it is made of the linear layers' products.
    if (kName == OPTIMIZER_NAME_MUON) optimizer.UpdateMuonMatrices();
  }
  return {t.Fp32Result("weights", weights),
          t.RoundedResult("compute weights", parameters.compute_weights()),
          t.Fp32Result("first moment", optimizer.moments().first),
          t.Fp32Result("second moment", optimizer.moments().second)};
}

Results RunExactSum(Trial& t) {
  constexpr int kTerms = 3;
  const int64_t size = t.Rows(100) * t.Width(&Shapes::hidden, 0, 100);
  ExactSum exact(t.compute, size);
  const at::Tensor terms = t.RandomFp32({kTerms, size});
  for (int i = 0; i < kTerms; ++i) exact.Accumulate(terms[i], kTerms);
  const at::Tensor sum = t.RandomFp32({size});
  exact.MoveTo(sum);
  return {{"sum", sum, /*tolerance=*/0}, {"cleared terms", terms, /*tolerance=*/0}};
}

// The functions from here to kChecks say whether a job uses a kernel, for KernelCheck::is_used.
bool Always(const Job& /*job*/, const ModelConfig& /*model*/) { return true; }

template <Activation kActivation>
bool UsesActivation(const Job& /*job*/, const ModelConfig& model) {
  return model.hidden_act() == kActivation;
}

bool UsesHiddenDropout(const Job& job, const ModelConfig& /*model*/) {
  return job.model().hidden_dropout_prob() + job.model().classifier_dropout_prob() +
             job.model().mlp_dropout_prob() >
         0;
}

bool UsesAttentionDropout(const Job& job, const ModelConfig& /*model*/) {
  return job.model().attention_probs_dropout_prob() > 0;
}

bool UsesPreNorm(const Job& /*job*/, const ModelConfig& model) {
  return FamilyOf(model).block == BlockType::kPreNorm;
}

bool UsesLocalAttention(const Job& /*job*/, const ModelConfig& model) {
  return AttentionRadius(model, /*layer=*/1) > 0;
}

bool PredictsTokens(const Job& /*job*/, const ModelConfig& model) { return !HasTaskHead(model); }

bool DistilsTokens(const Job& job, const ModelConfig& model) {
  return job.has_distill() && !HasTaskHead(model);
}

template <OptimizerName kName>
bool UsesOptimizer(const Job& job, const ModelConfig& /*model*/) {
  return job.optimizer().name() == kName;
}

bool UsesExactSum(const Job& job, const ModelConfig& /*model*/) { return job.reproducible(); }

// The registry of kernel checks. A new kernel adds a Run function above and a line here.
constexpr auto kChecks = std::to_array<KernelCheck>({
    {"linear", RunLinear, Always},
    {"embeddings", RunEmbeddings, Always},
    {"residual and LayerNorm", RunNorm, Always},
    {"bias and GELU", RunActivation<ACTIVATION_GELU>, UsesActivation<ACTIVATION_GELU>},
    {"bias and tanh GELU", RunActivation<ACTIVATION_GELU_NEW>, UsesActivation<ACTIVATION_GELU_NEW>},
    {"GeGLU", RunGeglu, UsesPreNorm},
    {"rotary positions", RunRotary, UsesPreNorm},
    {"fp32 residual", RunResidual, UsesPreNorm},
    {"dropout", RunDropout, UsesHiddenDropout},
    {"cross entropy", RunLogitLoss<false>, PredictsTokens},
    {"KL and cosine", RunTeacherLosses, DistilsTokens},
    {"attention", RunAttention, Always},
    {"attention with dropout", RunAttentionWithDropout, UsesAttentionDropout},
    {"local attention", RunLocalAttention, UsesLocalAttention},
    {"LAMB", RunOptimizer<OPTIMIZER_NAME_LAMB>, UsesOptimizer<OPTIMIZER_NAME_LAMB>},
    {"AdamW", RunOptimizer<OPTIMIZER_NAME_ADAMW>, UsesOptimizer<OPTIMIZER_NAME_ADAMW>},
    {"Muon", RunOptimizer<OPTIMIZER_NAME_MUON>, UsesOptimizer<OPTIMIZER_NAME_MUON>},
    {"exact sum", RunExactSum, UsesExactSum},
});

// Returns the largest L2 error of any row, relative to the norm of that row of `expected` or to the
// root mean square of all rows' norms, whichever is larger. Each element of a vector counts as a
// row.
double WorstRowError(const at::Tensor& actual, const at::Tensor& expected) {
  const auto squares = [](const at::Tensor& x) {
    return x.reshape({x.dim() > 0 ? x.size(0) : 1, -1}).square().sum(1);
  };
  const at::Tensor wanted = expected.cpu().to(at::kDouble);
  const at::Tensor sizes = squares(wanted);
  const at::Tensor errors = squares(actual.cpu().to(at::kDouble).sub(wanted));
  return errors.div(sizes.clamp_min(sizes.mean())).nan_to_num(0).max().sqrt().item<double>();
}

// Runs `check` once on `compute` and once on the reference. Overwrites `worst` if a result has a
// larger ratio of error to tolerance.
void CompareOnce(const KernelCheck& check, const Compute& compute, int seed,
                 const std::optional<KernelShapes>& shapes, Comparison& worst) {
  Trial fast(compute, compute, seed, shapes);
  Results results = check.run(fast);
  if (!results[0].expected.defined()) {
    Trial reference({.dtype = compute.dtype, .reference = true}, compute, seed, shapes);
    const Results expected = check.run(reference);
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
          .radius = AttentionRadius(model, /*layer=*/1),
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
