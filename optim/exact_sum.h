#pragma once

#include <cstdint>

#include "device/compute.h"

namespace drover {

// Adds up gradients in 64-bit fixed point, in units of 2^-40. Integer sums have the same bits in
// any order, so it does not matter which rank adds which term.
class ExactSum {
 public:
  ExactSum(const Compute& compute, int64_t size);

  // Adds the fp32 `term`, and zeroes it. `max_terms` bounds how many terms all ranks add.
  void Take(const at::Tensor& term, int64_t max_terms);

  // To be summed over the ranks, as integers.
  const at::Tensor& units() const { return units_; }

  // Writes the sum, rounded to fp32, and starts again from zero. If a term was not finite or was
  // too large to be sure of fitting, the result holds a NaN.
  void MoveTo(const at::Tensor& result);

 private:
  bool with_gpu_kernels_;
  at::Tensor units_;  // One more than the size: the last is not 0 if a term did not fit.
};

}  // namespace drover
