// An assertion for comparing tensors in tests.
#pragma once

#include <gtest/gtest.h>

#include "ATen/core/Tensor.h"

namespace drover {

// Succeeds if |actual - expected| <= tolerance * |expected| in the L2 norm. A NaN fails.
inline testing::AssertionResult IsClose(const at::Tensor& actual, const at::Tensor& expected,
                                        double tolerance) {
  const auto error = actual.to(at::kDouble).sub(expected).norm().item<double>();
  const auto size = expected.to(at::kDouble).norm().item<double>();
  if (error <= tolerance * size) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << error << " in a norm of " << size;
}

}  // namespace drover
