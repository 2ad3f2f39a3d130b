// A fixture and macros that run a test on each kernel backend, in each precision.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "common/job/job_values.h"
#include "device/device.h"
#include "tests/support.h"

namespace drover {

// Sets `compute_` from the test's parameters, a backend and a precision. The backends are "cpu",
// "avx512" (the CPU backend with emulated AVX-512 bf16 GEMMs), "emulated" (the GPU backend in the
// CPU emulator) and "gpu". Tests on "gpu" are named Gpu/..., and are skipped if there is no GPU.
class BackendTest : public testing::TestWithParam<std::tuple<std::string, Precision>> {
 protected:
  void SetUp() override {
    const auto& [backend, precision] = GetParam();
    Job job;
    job.set_device(backend == "gpu" ? DEVICE_CUDA : DEVICE_CPU);
    job.set_precision(precision);
    if (backend == "emulated") job.set_kernels(KERNELS_EMULATED);
    job.set_reproducible(reproducible_);
    const absl::StatusOr<Hardware> hardware = SelectHardware(job, 0, 1);
    if (!hardware.ok() && backend == "gpu") GTEST_SKIP() << hardware.status().message();
    compute_ = OrDie(hardware).compute;
    compute_.emulate_avx512 = backend == "avx512";
  }

  // Sets the job's `reproducible`. A subclass may set it in its constructor.
  bool reproducible_ = false;
  Compute compute_;
};

// Fails the test program if every test was skipped or filtered out, so that a run of Gpu/* cannot
// pass on a machine without a usable GPU.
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

inline auto InEachPrecision(const std::string& backend) {
  return testing::Combine(testing::Values(backend),
                          testing::Values(PRECISION_FP32, PRECISION_BF16, PRECISION_FP16));
}

inline std::string PrecisionName(const testing::TestParamInfo<BackendTest::ParamType>& info) {
  return NameOf(std::get<1>(info.param));
}

#define DROVER_TEST_GPU_BACKENDS(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(Emulated, Suite, InEachPrecision("emulated"), PrecisionName); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, InEachPrecision("gpu"), PrecisionName)

#define DROVER_TEST_EVERY_BACKEND(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, InEachPrecision("cpu"), PrecisionName);       \
  INSTANTIATE_TEST_SUITE_P(Avx512, Suite, InEachPrecision("avx512"), PrecisionName); \
  DROVER_TEST_GPU_BACKENDS(Suite)

}  // namespace drover
