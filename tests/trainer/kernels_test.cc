// Each fast kernel against its reference, in every form and precision.
#include "tests/trainer/forms.h"
#include "trainer/checks/kernel_checks.h"
#include "trainer/checks/trial.h"
#include "trainer/kernels/device.h"

namespace drover {
namespace {

using KernelTest = FormTest;

TEST_P(KernelTest, MatchesItsReference) {
  for (const KernelCheck& check : KernelChecks()) {
    const Comparison found = CompareWithReference(check, compute_, /*seeds=*/12);
    EXPECT_LE(found.error(), found.tolerance()) << check.name;
  }
}

TEST_P(KernelTest, AResultThatIsALittleOffOrNotANumberIsCaught) {
  const auto off = [](Trial& t) {
    return std::vector{t.Noise(9, 9).mul(t.compute.reference ? 1 : 1.03)};
  };
  const auto nan = [](Trial& t) {
    return std::vector{t.Noise(9, 9).mul(t.compute.reference ? 1 : NAN)};
  };
  for (const KernelCheck& check : {KernelCheck{"off", off}, KernelCheck{"nan", nan}}) {
    const Comparison found = CompareWithReference(check, compute_, 2);
    EXPECT_GT(found.error(), found.tolerance()) << check.name;
  }
}

TEST_P(KernelTest, DropoutKeepsItsRateAndSitesAreIndependent) {
  Trial trial(compute_, 1, /*for_gpu=*/false);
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

DROVER_TEST_EVERY_FORM(KernelTest);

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
