// Each fast kernel against its reference on the CPU, on seeded shapes, odd ones too. The unit
// tests, `drover doctor` and the start of each GPU job all run these.
#pragma once

#include <span>
#include <vector>

#include "optim/compute.h"
#include "trainer/requests.pb.h"

namespace drover {

class Trial;

struct KernelCheck {
  const char* name;
  std::vector<at::Tensor> (*run)(Trial&);  // Returns all that the kernel wrote.
};

std::span<const KernelCheck> KernelChecks();

// The worst result of any seed.
Comparison CompareWithReference(const KernelCheck& check, const Compute& compute, int seeds);

// As a share of the norm of `expected`. Infinite if it is not a number.
double RelativeError(const at::Tensor& actual, const at::Tensor& expected);

}  // namespace drover
