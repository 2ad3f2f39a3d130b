// Each fast kernel against its reference on the CPU. The unit tests and `drover doctor` run these
// on seeded shapes, odd ones too, and each GPU job runs them on its own shapes before it starts.
#pragma once

#include <span>
#include <vector>

#include "trainer/checks/trial.h"
#include "trainer/requests.pb.h"

namespace drover {

struct KernelCheck {
  const char* name;
  std::vector<KernelResult> (*run)(Trial&);  // Returns all that the kernel wrote.
  // Whether a job runs the kernel for `model`, which is its own or its teacher's.
  bool (*is_used)(const Job& job, const ModelConfig& model) = nullptr;
};

std::span<const KernelCheck> KernelChecks();

// `model` is the job's own, or its teacher's.
KernelShapes ShapesOf(const Job& job, const ModelConfig& model);

// Each returns the result that is furthest off for its tolerance. A result's error is that of the
// whole, or a quarter of that of its worst row if that is more.
Comparison CompareWithReference(const KernelCheck& check, const Compute& compute, int seeds);
Comparison CompareWithReference(const KernelCheck& check, const Compute& compute,
                                const KernelShapes& shapes);

// As a share of the norm of `expected`. Infinite if it is not a number.
double RelativeError(const at::Tensor& actual, const at::Tensor& expected);

}  // namespace drover
