// Each fast kernel against its reference, in every form and precision.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "artifacts/families/presets.h"
#include "device/device.h"
#include "tests/trainer/backends.h"
#include "trainer/checks/attention_checks.h"
#include "trainer/checks/kernel_checks.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/loss.h"

namespace drover {
namespace {

using KernelTest = FormTest;

MATCHER(Passes, "is within its tolerance") { return arg.error() <= arg.tolerance(); }

TEST_P(KernelTest, MatchesItsReference) {
  for (const KernelCheck& check : KernelChecks()) {
    EXPECT_THAT(CompareWithReference(check, compute_, /*seeds=*/12), Passes());
  }
}

TEST_P(KernelTest, DropoutKeepsItsRateAndSitesAreIndependent) {
  Trial trial(compute_, compute_, 1);
  Dropout dropout = trial.RandomDropout(0.1, 500);
  const at::Tensor first = trial.Noise(500, 800).fill_(1);
  const at::Tensor second = first.clone();
  ApplyDropout(compute_, dropout, first);
  ++dropout.site;
  ApplyDropout(compute_, dropout, second);
  const auto share = [](const at::Tensor& flags) {
    return flags.to(at::kDouble).mean().item<double>();
  };
  EXPECT_NEAR(share(first), 1, 0.005);
  EXPECT_NEAR(share(first.eq(0)), 0.1, 0.002);
  EXPECT_NEAR(share(first.add(second).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(share(first.add(first.roll(1, 0)).eq(0)), 0.01, 0.001);
  EXPECT_NEAR(share(first.add(first.roll(1, 1)).eq(0)), 0.01, 0.001);
}

TEST_P(KernelTest, ATieGoesToTheLowestId) {
  Trial trial(compute_, compute_, 1);
  const at::Tensor logits = trial.Floats({4, 16}).zero_();
  logits.slice(0, 2).slice(1, 9).fill_(1);
  const at::Tensor labels = trial.Integers(4, 0, 1);
  labels[1] = 3;
  labels[2] = 9;
  labels[3] = 10;
  for (const bool reference : {false, true}) {
    compute_.reference = reference;
    const Scores scores{trial.Floats({4}), trial.Floats({4})};
    CrossEntropy(compute_, logits, labels, scores, /*scale=*/1, /*gradient=*/{});
    const at::Tensor correct = scores.correct.cpu();
    EXPECT_THAT(std::span(correct.const_data_ptr<float>(), 4), testing::ElementsAre(1, 0, 1, 0));
  }
}

DROVER_TEST_EVERY_FORM(KernelTest);

using GpuKernelTest = FormTest;

// Between them: the widest rows, both published head sizes, and a vocabulary that needs padding.
TEST_P(GpuKernelTest, MatchesItsReferenceAtThePublishedShapes) {
  const Job job = JobFrom("phases: [{length: 128}, {length: 512}]");
  KernelShapes shapes = ShapesOf(job, FindPreset("albert-xxlarge").value_or(ModelConfig()));
  shapes.vocabulary = 30522;
  for (const KernelCheck& check : KernelChecks()) {
    EXPECT_THAT(CompareWithReference(check, compute_, shapes), Passes());
  }
  shapes.head_size = 128;
  EXPECT_THAT(CompareWithReference({"", TryAttention}, compute_, shapes), Passes());
}

const KernelShapes kSmall = {  // NOLINT(bugprone-throwing-static-initialization)
    .hidden = 64,    .intermediate = 96, .embedding = 32,
    .head_size = 16, .vocabulary = 101,  .lengths = {40}};

TEST_P(GpuKernelTest, MemoryEfficientAttentionMatchesToo) {
  compute_.has_flash = false;
  ASSERT_EQ(ChooseAttention(compute_, 64), AttentionForm::kMemoryEfficient);
  EXPECT_EQ(ChooseAttention(compute_, 26), AttentionForm::kReference);
  for (const KernelCheck check : {KernelCheck{"", TryAttention}, {"", TryAttentionWithDropout}}) {
    EXPECT_THAT(CompareWithReference(check, compute_, kSmall), Passes());
  }
}

// A check whose fast side has one of its results spoiled.
struct Spoiled {
  static inline const KernelCheck* check = nullptr;
  static inline size_t index = 0;
  static inline void (*spoil)(const at::Tensor&) = nullptr;

  static std::vector<KernelResult> Run(Trial& t) {
    std::vector<KernelResult> results = check->run(t);
    if (!t.compute.reference) spoil(results[index].values);
    return results;
  }
};

TEST_P(GpuKernelTest, AnyResultThatIsALittleOffIsCaught) {
  for (const KernelCheck& check : KernelChecks()) {
    Trial trial(compute_, compute_, 0, kSmall);
    const std::vector<KernelResult> results = check.run(trial);
    Spoiled::check = &check;
    for (Spoiled::index = 0; Spoiled::index < results.size(); ++Spoiled::index) {
      const KernelResult& result = results[Spoiled::index];
      if (result.values.dim() == 0 || !result.values.any().item<bool>()) continue;
      Spoiled::spoil = [](const at::Tensor& values) { values.mul_(1.02); };
      if (result.tolerance <= 1e-4)
        Spoiled::spoil = [](const at::Tensor& values) { values.mul_(1.0003); };
      EXPECT_THAT(CompareWithReference({"", Spoiled::Run}, compute_, kSmall),
                  testing::Not(Passes()))
          << check.name << ": " << result.name;
    }
  }
}

TEST_P(GpuKernelTest, OneWrongRowAmongManyAndANanAreCaught) {
  const auto one_row = [](Trial& t) {
    const at::Tensor x = t.Noise(20'000, 8);
    if (!t.compute.reference) x[7].mul_(1.1);
    return std::vector{t.Rounded("x", x)};
  };
  const auto nan = [](Trial& t) {
    return std::vector{t.Rounded("x", t.Noise(9, 9).mul(t.compute.reference ? 1 : NAN))};
  };
  for (const KernelCheck& check : {KernelCheck{"one row", one_row}, KernelCheck{"nan", nan}}) {
    EXPECT_THAT(CompareWithReference(check, compute_, 1), testing::Not(Passes()));
  }
}

// Calls the operator with no dropout, whatever it was asked for.
void WithoutDropout(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const size_t first = stack->size() - op.schema().arguments().size();
  (*stack)[first + op.schema().argumentIndexWithName("dropout_p").value_or(0)] = 0.0;
  op.redispatchBoxed(keys.remove(c10::DispatchKey::BackendSelect), stack);
}

TEST_P(GpuKernelTest, AttentionThatForgetsItsDropoutInEitherPassIsCaught) {
  const auto check_without_dropout_in = [&](const std::vector<std::string>& passes) {
    torch::Library wrong(torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect, __FILE__,
                         __LINE__);
    for (const std::string form : {"_flash_attention_", "_efficient_attention_"}) {
      for (const std::string& pass : passes) {
        wrong.impl((form + pass).c_str(),
                   torch::CppFunction::makeFromBoxedFunction<WithoutDropout>());
      }
    }
    return CompareWithReference({"", TryAttentionWithDropout}, compute_, kSmall);
  };
  EXPECT_THAT(check_without_dropout_in({}), Passes());
  EXPECT_THAT(check_without_dropout_in({"backward"}), testing::Not(Passes()));
  EXPECT_THAT(check_without_dropout_in({"forward", "backward"}), testing::Not(Passes()));
}

DROVER_TEST_GPU_FORMS(GpuKernelTest);

TEST(CardTest, OneWithoutKernelsIsRefusedWithTheRemedy) {
  const std::array cuda13 = {75, 80, 90, 100, 120};
  for (const int capability : {75, 80, 86, 89, 90, 100, 103, 120, 121}) {
    EXPECT_EQ(CheckCard("card", capability, /*driver=*/12080, /*runtime=*/12090, cuda13),
              absl::OkStatus());
  }
  EXPECT_THAT(
      CheckCard("Tesla V100", 70, 13000, 13000, cuda13),
      testing::AllOf(IsRefusal("no kernels for the Tesla V100"), IsRefusal("Set DROVER_CUDA=12")));
  EXPECT_THAT(CheckCard("Tesla P100", 60, 13000, 13000, cuda13), IsRefusal("from Volta on"));
  // A later card runs the portable code, which only a driver as new as the toolkit can compile.
  ASSERT_OK(CheckCard("card", 130, 13010, 13010, cuda13));
  EXPECT_THAT(CheckCard("card", 130, 13000, 13010, cuda13), IsRefusal("one for CUDA 13.1"));
}

TEST(DriverTest, OneThatIsTooOldIsRefusedWithTheRemedy) {
  ASSERT_OK(CheckDriver(13010, 13000));
  ASSERT_OK(CheckDriver(12020, 12090));
  EXPECT_THAT(CheckDriver(12040, 13000),
              IsRefusal("for CUDA 12.4, but this build needs CUDA 13. Set DROVER_CUDA=12"));
  EXPECT_THAT(CheckDriver(11080, 12090), IsRefusal("upgraded"));
  EXPECT_THAT(CheckDriver(0, 13000), IsRefusal("no NVIDIA driver"));
}

}  // namespace
}  // namespace drover
