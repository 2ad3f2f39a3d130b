// Tests each kernel's fast backends against its reference, and the losses against their formulas,
// in every precision. Also tests that the comparisons catch wrong results.
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/tensor.h>
#include <torch/library.h>

#include <cmath>
#include <vector>

#include "artifacts/families/presets.h"
#include "device/device.h"
#include "tests/trainer/backends.h"
#include "trainer/checks/attention_checks.h"
#include "trainer/checks/kernel_checks.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/linear.h"
#include "trainer/kernels/loss.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

using KernelTest = BackendTest;

MATCHER(Passes, "is within its tolerance") { return arg.error() <= arg.tolerance(); }

TEST_P(KernelTest, MatchesItsReference) {
  for (const KernelCheck& check : KernelChecks()) {
    EXPECT_THAT(CompareWithReference(check, compute_, /*seeds=*/12), Passes());
  }
}

TEST(CpuKernelTest, GivesTheSameBitsOnAnyNumberOfThreads) {
  const int usual_threads = at::get_num_threads();
  const Compute compute{.dtype = at::kBFloat16};
  for (const KernelCheck& check : KernelChecks()) {
    for (int seed = 0; seed < 4; ++seed) {
      const auto run = [&](int threads) {
        at::set_num_threads(threads);
        Trial trial(compute, compute, seed);
        return check.run(trial);
      };
      const auto one = run(1);
      const auto several = run(5);
      for (size_t i = 0; i < one.size(); ++i) {
        EXPECT_TRUE(one[i].values.equal(several[i].values)) << check.name << ": " << one[i].name;
      }
    }
  }
  at::set_num_threads(usual_threads);
}

TEST_P(KernelTest, DropoutKeepsItsRateAndSitesAreIndependent) {
  Trial trial(compute_, compute_, 1);
  Dropout dropout = trial.RandomDropout(0.1, 500);
  const at::Tensor first = trial.RandomMatrix(500, 800).fill_(1);
  const at::Tensor second = first.clone();
  ApplyDropout(compute_, dropout, first);
  ++dropout.site;
  ApplyDropout(compute_, dropout, second);
  const auto fraction = [](const at::Tensor& flags) {
    return flags.to(at::kDouble).mean().item<double>();
  };
  EXPECT_NEAR(fraction(first), 1, 0.005);
  EXPECT_NEAR(fraction(first.eq(0)), 0.1, 0.002);
  EXPECT_NEAR(fraction(first.add(second).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(fraction(first.add(first.roll(1, 0)).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(fraction(first.add(first.roll(1, 1)).eq(0)), 0.01, 0.001);
}

TEST_P(KernelTest, ATieGoesToTheLowestId) {
  Trial trial(compute_, compute_, 1);
  const at::Tensor logits = trial.RandomFp32({4, 16}).zero_();
  logits.slice(0, 2).slice(1, 9).fill_(1);
  const at::Tensor labels = trial.RandomInts(4, 0, 1);
  labels[1] = 3;
  labels[2] = 9;
  labels[3] = 10;
  for (const bool reference : {false, true}) {
    compute_.reference = reference;
    const Scores scores{trial.RandomFp32({4}), trial.RandomFp32({4})};
    CrossEntropy(compute_, logits, labels, scores, /*scale=*/1, /*grad_logits=*/{});
    const at::Tensor correct = scores.correct.cpu();
    EXPECT_THAT(std::span(correct.const_data_ptr<float>(), 4), testing::ElementsAre(1, 0, 1, 0));
  }
}

DROVER_TEST_EVERY_BACKEND(KernelTest);

using Doubles = std::vector<double>;

// Returns softmax(logits / temperature).
Doubles Softmax(Doubles logits, double temperature = 1) {
  double sum = 0;
  for (double& value : logits) sum += value = std::exp(value / temperature);
  for (double& value : logits) value /= sum;
  return logits;
}

// Checks the losses against their formulas, evaluated here in fp64, which catches a mistake that a
// fast backend shares with its reference. All inputs are exact in bf16 and fp16.
class LossFormulaTest : public BackendTest {
 protected:
  // Returns the backend of the test's parameters, and the reference backend.
  std::vector<Compute> Backends() const {
    Compute reference = compute_;
    reference.reference = true;
    return {compute_, reference};
  }

  // Returns `rows` as a matrix in the compute dtype.
  at::Tensor ToMatrix(const std::vector<Doubles>& rows) const {
    Doubles flat;
    for (const Doubles& row : rows) flat.insert(flat.end(), row.begin(), row.end());
    return at::tensor(flat).view({std::ssize(rows), -1}).to(compute_.device, compute_.dtype);
  }

  // Returns `rows` as logits for `compute`, with any padding set to a value that would dominate.
  at::Tensor ToLogits(const Compute& compute, const std::vector<Doubles>& rows) const {
    const at::Tensor values = ToMatrix(rows);
    return values.new_full({values.size(0), PaddedWidth(compute, values.size(1))}, 100)
        .narrow(1, 0, values.size(1))
        .copy_(values);
  }

  at::Tensor ToInts(const std::vector<int32_t>& values) const {
    return at::tensor(values).to(compute_.device);
  }

  // Returns fp32 [rows] filled with NaN, so that an element which a kernel leaves out fails a test.
  at::Tensor NewResult(size_t rows) const {
    return at::tensor(Doubles(rows, NAN)).to(compute_.device, at::kFloat);
  }

  // Expects `actual`, flattened, to equal `expected`, up to the rounding of its dtype.
  static void ExpectNear(const at::Tensor& actual, const Doubles& expected) {
    const at::Tensor values = actual.cpu().to(at::kDouble).contiguous();
    const double tolerance = actual.scalar_type() == at::kFloat ? 1e-5 : 0x1p-7;
    EXPECT_THAT(std::span(values.const_data_ptr<double>(), values.numel()),
                testing::Pointwise(testing::DoubleNear(tolerance), expected));
  }
};

TEST_P(LossFormulaTest, CrossEntropyAndAccuracy) {
  // The rows are a hit, a miss, a row without a label, and a tie that the label loses.
  const std::vector<Doubles> logits = {
      {2, -1, 0.5, 0, 1}, {-3, 0.25, 1, 4, -0.5}, {1, 2, 3, 4, 5}, {0, 0, 0, 0, 0}};
  const std::vector<int32_t> labels = {0, 4, -1, 2};
  constexpr double kScale = 0.75;

  Doubles losses;
  Doubles grad_logits;
  for (size_t row = 0; row < logits.size(); ++row) {
    const Doubles p = Softmax(logits[row]);
    const int label = labels[row];
    losses.push_back(label < 0 ? 0 : -std::log(p[label]));
    for (int i = 0; i < std::ssize(p); ++i) {
      grad_logits.push_back(label < 0 ? 0 : kScale * (p[i] - (i == label ? 1 : 0)));
    }
  }
  ASSERT_DOUBLE_EQ(losses[3], std::log(5));

  for (const Compute& compute : Backends()) {
    SCOPED_TRACE(compute.reference ? "reference" : "fast");
    const Scores scores{NewResult(logits.size()), NewResult(logits.size())};
    const at::Tensor grad = ToLogits(compute, logits);
    CrossEntropy(compute, ToLogits(compute, logits), ToInts(labels), scores, kScale, grad);
    ExpectNear(scores.loss, losses);
    ExpectNear(scores.correct, {1, 0, 0, 0});
    ExpectNear(grad, grad_logits);
  }
}

TEST_P(LossFormulaTest, KlDivergenceWithTemperature) {
  // The rows have both losses, only the divergence, only a label, and a teacher that differs from
  // the student by a constant.
  const std::vector<Doubles> student = {
      {2, -1, 0.5, 0, 1}, {-3, 0.25, 1, 4, -0.5}, {1, 2, 3, 4, 5}, {1, 0, -1, 2, 0}};
  const std::vector<Doubles> teacher = {
      {-1, 3, 0, 0.5, 1}, {1, 1, -2, 0, 3}, {5, 4, 3, 2, 1}, {4, 3, 2, 5, 3}};
  const std::vector<int32_t> labels = {1, -1, 3, -1};
  const std::vector<int32_t> counted = {1, 1, 0, 1};
  constexpr double kTemperature = 2.5;
  constexpr double kLabelScale = 0.25;
  constexpr double kTeacherScale = 0.5;

  Doubles divergences(student.size());
  Doubles grad_logits;
  for (size_t row = 0; row < student.size(); ++row) {
    const Doubles p = Softmax(teacher[row], kTemperature);
    const Doubles q = Softmax(student[row], kTemperature);
    const Doubles hard = Softmax(student[row]);
    for (int i = 0; i < std::ssize(p); ++i) {
      divergences[row] += counted[row] * kTemperature * kTemperature * p[i] * std::log(p[i] / q[i]);
      const double from_label = labels[row] < 0 ? 0 : hard[i] - (i == labels[row] ? 1 : 0);
      const double from_teacher = counted[row] * kTemperature * (q[i] - p[i]);
      grad_logits.push_back((kLabelScale * from_label) + (kTeacherScale * from_teacher));
    }
  }
  ASSERT_NEAR(divergences[3], 0, 1e-12);

  for (const Compute& compute : Backends()) {
    SCOPED_TRACE(compute.reference ? "reference" : "fast");
    const SoftTargets targets{.logits = ToLogits(compute, teacher),
                              .temperature = kTemperature,
                              .counted = ToInts(counted),
                              .divergences = NewResult(student.size()),
                              .scale = kTeacherScale};
    const Scores scores{NewResult(student.size()), NewResult(student.size())};
    const at::Tensor grad = ToLogits(compute, student);
    CrossEntropy(compute, ToLogits(compute, student), ToInts(labels), scores, kLabelScale, grad,
                 &targets);
    ExpectNear(targets.divergences, divergences);
    ExpectNear(grad, grad_logits);
  }
}

TEST_P(LossFormulaTest, CosineDistance) {
  // The first pair has norms 3 and 5 and a dot product of 11. The others are parallel, opposite,
  // orthogonal, and not counted.
  const std::vector<Doubles> student = {{1, 2, 2}, {1, 2, 2}, {1, 2, 2}, {2, 0, 0}, {1, 2, 2}};
  const std::vector<Doubles> teacher = {{3, 0, 4}, {2, 4, 4}, {-1, -2, -2}, {0, 4, 0}, {3, 0, 4}};
  const Doubles distances = {1 - (11.0 / 15), 0, 2, 1, 0};

  // The gradient is cos(s, t) s / |s|^2 - t / (|s| |t|). It is scaled, and added to what is there.
  constexpr double kScale = 1.5;
  constexpr double kBefore = 0.25;
  Doubles grad_student(15, kBefore);
  for (int i = 0; i < 3; ++i) {
    grad_student[i] += kScale * ((11.0 / 15 * student[0][i] / 9) - (teacher[0][i] / 15));
    grad_student[9 + i] -= kScale * teacher[3][i] / 8;
  }

  for (const Compute& compute : Backends()) {
    SCOPED_TRACE(compute.reference ? "reference" : "fast");
    const RowLoss loss{.counted = ToInts({1, 1, 1, 1, 0}),
                       .values = NewResult(student.size()),
                       .scale = kScale,
                       .gradient = ToMatrix(student).fill_(kBefore)};
    CosineDistance(compute, ToMatrix(student), ToMatrix(teacher), loss);
    ExpectNear(loss.values, distances);
    ExpectNear(loss.gradient, grad_student);
  }
}

DROVER_TEST_EVERY_BACKEND(LossFormulaTest);

using GpuKernelTest = BackendTest;

// These shapes cover the widest rows, both published head sizes, and a vocabulary that needs
// padding.
TEST_P(GpuKernelTest, MatchesItsReferenceAtThePublishedShapes) {
  const Job job = JobFrom("phases: [{length: 128}, {length: 512}]");
  KernelShapes shapes = ShapesOf(job, FindPreset("albert-xxlarge").value_or(ModelConfig()));
  shapes.vocabulary = 30522;
  for (const KernelCheck& check : KernelChecks()) {
    EXPECT_THAT(CompareWithReference(check, compute_, shapes), Passes());
  }
  shapes.head_size = 128;
  EXPECT_THAT(CompareWithReference({"", RunAttention}, compute_, shapes), Passes());
}

const KernelShapes kSmall = {  // NOLINT(bugprone-throwing-static-initialization)
    .hidden = 64,    .intermediate = 96, .embedding = 32,
    .head_size = 16, .vocabulary = 101,  .lengths = {40}};

TEST_P(GpuKernelTest, MemoryEfficientAttentionMatchesToo) {
  compute_.has_flash = false;
  ASSERT_EQ(ChooseAttentionBackend(compute_, 64), AttentionBackend::kMemoryEfficient);
  EXPECT_EQ(ChooseAttentionBackend(compute_, 26), AttentionBackend::kReference);
  for (const KernelCheck check : {KernelCheck{"", RunAttention}, {"", RunAttentionWithDropout}}) {
    EXPECT_THAT(CompareWithReference(check, compute_, kSmall), Passes());
  }
}

// Wraps a kernel check, and applies `perturb` to result number `index` of the backend under test.
struct Perturbed {
  static inline const KernelCheck* check = nullptr;
  static inline size_t index = 0;
  static inline void (*perturb)(const at::Tensor&) = nullptr;

  static std::vector<KernelResult> Run(Trial& t) {
    std::vector<KernelResult> results = check->run(t);
    if (!t.compute.reference) perturb(results[index].values);
    return results;
  }
};

TEST_P(GpuKernelTest, AnyResultThatIsALittleOffIsCaught) {
  for (const KernelCheck& check : KernelChecks()) {
    Trial trial(compute_, compute_, 0, kSmall);
    const std::vector<KernelResult> results = check.run(trial);
    Perturbed::check = &check;
    for (Perturbed::index = 0; Perturbed::index < results.size(); ++Perturbed::index) {
      const KernelResult& result = results[Perturbed::index];
      if (result.values.dim() == 0 || !result.values.any().item<bool>()) continue;
      Perturbed::perturb = [](const at::Tensor& values) { values.mul_(1.02); };
      if (result.tolerance <= 1e-4)
        Perturbed::perturb = [](const at::Tensor& values) { values.mul_(1.0003); };
      EXPECT_THAT(CompareWithReference({"", Perturbed::Run}, compute_, kSmall),
                  testing::Not(Passes()))
          << check.name << ": " << result.name;
    }
  }
}

TEST_P(GpuKernelTest, OneWrongRowAmongManyAndANanAreCaught) {
  const auto one_row = [](Trial& t) {
    const at::Tensor x = t.RandomMatrix(20'000, 8);
    if (!t.compute.reference) x[7].mul_(1.1);
    return std::vector{t.RoundedResult("x", x)};
  };
  const auto nan = [](Trial& t) {
    return std::vector{
        t.RoundedResult("x", t.RandomMatrix(9, 9).mul(t.compute.reference ? 1 : NAN))};
  };
  for (const KernelCheck& check : {KernelCheck{"one row", one_row}, KernelCheck{"nan", nan}}) {
    EXPECT_THAT(CompareWithReference(check, compute_, 1), testing::Not(Passes()));
  }
}

// Redispatches an attention operator with its dropout_p argument set to 0.
void WithoutDropout(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const size_t first = stack->size() - op.schema().arguments().size();
  (*stack)[first + op.schema().argumentIndexWithName("dropout_p").value_or(0)] = 0.0;
  op.redispatchBoxed(keys.remove(c10::DispatchKey::BackendSelect), stack);
}

TEST_P(GpuKernelTest, AttentionThatForgetsItsDropoutInEitherPassIsCaught) {
  const auto check_without_dropout_in = [&](const std::vector<std::string>& passes) {
    torch::Library wrong(torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect, __FILE__,
                         __LINE__);
    for (const std::string backend : {"_flash_attention_", "_efficient_attention_"}) {
      for (const std::string& pass : passes) {
        wrong.impl((backend + pass).c_str(),
                   torch::CppFunction::makeFromBoxedFunction<WithoutDropout>());
      }
    }
    return CompareWithReference({"", RunAttentionWithDropout}, compute_, kSmall);
  };
  EXPECT_THAT(check_without_dropout_in({}), Passes());
  EXPECT_THAT(check_without_dropout_in({"backward"}), testing::Not(Passes()));
  EXPECT_THAT(check_without_dropout_in({"forward", "backward"}), testing::Not(Passes()));
}

DROVER_TEST_GPU_BACKENDS(GpuKernelTest);

TEST(GpuArchitectureTest, AGpuWithoutCompiledKernelsIsRefusedWithTheRemedy) {
  const std::array cuda13 = {75, 80, 90, 100, 120};
  for (const int capability : {75, 80, 86, 89, 90, 100, 103, 120, 121}) {
    EXPECT_EQ(CheckGpuArchitecture("card", capability, /*driver=*/12080, /*runtime=*/12090, cuda13),
              absl::OkStatus());
  }
  EXPECT_THAT(
      CheckGpuArchitecture("Tesla V100", 70, 13000, 13000, cuda13),
      testing::AllOf(IsRefusal("no kernels for the Tesla V100"), IsRefusal("Set DROVER_CUDA=12")));
  EXPECT_THAT(CheckGpuArchitecture("Tesla P100", 60, 13000, 13000, cuda13),
              IsRefusal("from Volta on"));
  // A newer GPU runs the PTX, which only a driver as new as the toolkit can compile.
  ASSERT_OK(CheckGpuArchitecture("card", 130, 13010, 13010, cuda13));
  EXPECT_THAT(CheckGpuArchitecture("card", 130, 13000, 13010, cuda13),
              IsRefusal("one for CUDA 13.1"));
}

TEST(DriverTest, AnOldDriverIsRefusedWithTheRemedy) {
  ASSERT_OK(CheckDriver(13010, 13000));
  ASSERT_OK(CheckDriver(12020, 12090));
  EXPECT_THAT(CheckDriver(12040, 13000),
              IsRefusal("for CUDA 12.4, but this build needs CUDA 13. Set DROVER_CUDA=12"));
  EXPECT_THAT(CheckDriver(11080, 12090), IsRefusal("upgraded"));
  EXPECT_THAT(CheckDriver(0, 13000), IsRefusal("no NVIDIA driver"));
}

}  // namespace
}  // namespace drover
