// Compares each kernel's fast backend with its reference, which runs on the CPU. The unit tests and
// `drover doctor` run the checks on random shapes, including unaligned ones, and every GPU job runs
// them on its own shapes before it trains.
#pragma once

#include <span>
#include <vector>

#include "trainer/checks/trial.h"
#include "trainer/requests.pb.h"

namespace drover {

// Describes how to check one kernel.
struct KernelCheck {
  const char* name;
  // Runs the kernel on the trial's random inputs, and returns every tensor that it wrote.
  std::vector<KernelResult> (*run)(Trial&);
  // Returns whether `job` runs the kernel for `model`, which is the job's model or its teacher.
  // Before a job starts, only the kernels that it uses are checked.
  bool (*is_used)(const Job& job, const ModelConfig& model) = [](const Job&, const ModelConfig&) {
    return true;
  };
};

// Returns the checks of all kernels.
std::span<const KernelCheck> KernelChecks();

// Returns the sizes at which `job` runs kernels for `model`, which is its model or its teacher.
KernelShapes ShapesOf(const Job& job, const ModelConfig& model);

// These run `check` on `seeds` random shapes, or once on `shapes`, and return the result with the
// largest ratio of error to tolerance. A result's error is the relative L2 error of the whole
// tensor, or a quarter of that of its worst row if that is larger.
Comparison CompareWithReference(const KernelCheck& check, const Compute& compute, int seeds);
Comparison CompareWithReference(const KernelCheck& check, const Compute& compute,
                                const KernelShapes& shapes);

// Returns |actual - expected| / |expected| in the L2 norm, or infinity if that is NaN.
double RelativeError(const at::Tensor& actual, const at::Tensor& expected);

}  // namespace drover
