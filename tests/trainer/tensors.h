#pragma once

#include <gtest/gtest.h>

#include "ATen/core/Tensor.h"

namespace drover {

// Within `tolerance` of the norm of `expected`, and finite.
inline testing::AssertionResult IsClose(const at::Tensor& actual, const at::Tensor& expected,
                                        double tolerance) {
  const auto error = actual.to(at::kDouble).sub(expected).norm().item<double>();
  const auto size = expected.to(at::kDouble).norm().item<double>();
  if (error <= tolerance * size) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << error << " in a norm of " << size;
}

}  // namespace drover
