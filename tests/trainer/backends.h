#pragma once

#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "common/job/job_values.h"
#include "device/device.h"
#include "tests/support.h"

namespace drover {

// Runs a test with the CPU's kernels, with those of a CPU with AVX-512 and bf16, with the GPU's on
// the CPU, and on a GPU, in each precision. The last are named Gpu/..., and are skipped where there
// is none.
class FormTest : public testing::TestWithParam<std::tuple<std::string, Precision>> {
 protected:
  void SetUp() override {
    const auto& [form, precision] = GetParam();
    Job job;
    job.set_device(form == "gpu" ? DEVICE_CUDA : DEVICE_CPU);
    job.set_precision(precision);
    if (form == "emulated") job.set_kernels(KERNELS_EMULATED);
    job.set_reproducible(reproducible_);
    const absl::StatusOr<Hardware> hardware = SelectHardware(job, 0, 1);
    if (!hardware.ok() && form == "gpu") GTEST_SKIP() << hardware.status().message();
    compute_ = OrDie(hardware).compute;
    compute_.emulate_avx512 = form == "wide";
  }

  bool reproducible_ = false;  // A fixture's constructor may set it.
  Compute compute_;
};

// Fails a run in which no test ran, as none of Gpu/* does without a usable GPU.
class RequireSomeTest : public testing::EmptyTestEventListener {
  void OnTestProgramEnd(const testing::UnitTest& all) override {
    if (all.successful_test_count() + all.failed_test_count() > 0) return;
    std::puts(
        "[  FAILED  ] No test ran: none was chosen, or all were skipped for the reasons above.");
    std::fflush(nullptr);
    std::_Exit(1);
  }
};

inline const bool kRequiresSomeTest = [] {  // NOLINT(bugprone-throwing-static-initialization)
  testing::UnitTest::GetInstance()->listeners().Append(new RequireSomeTest);
  return true;
}();

inline auto InEachPrecision(const std::string& form) {
  return testing::Combine(testing::Values(form),
                          testing::Values(PRECISION_FP32, PRECISION_BF16, PRECISION_FP16));
}

inline std::string PrecisionName(const testing::TestParamInfo<FormTest::ParamType>& info) {
  return NameOf(std::get<1>(info.param));
}

#define DROVER_TEST_GPU_FORMS(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(Emulated, Suite, InEachPrecision("emulated"), PrecisionName); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, InEachPrecision("gpu"), PrecisionName)

#define DROVER_TEST_EVERY_FORM(Suite)                                            \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, InEachPrecision("cpu"), PrecisionName);   \
  INSTANTIATE_TEST_SUITE_P(Wide, Suite, InEachPrecision("wide"), PrecisionName); \
  DROVER_TEST_GPU_FORMS(Suite)

}  // namespace drover
