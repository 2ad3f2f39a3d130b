// Order-independent gradient accumulation, for reproducible runs.
#pragma once

#include <cstdint>

#include "device/compute.h"

namespace drover {

// Sums gradient vectors in 64-bit fixed point, in units of 2^-40. Integer addition is associative,
// so the result is bit-identical whichever rank adds which term, and in whatever order.
class ExactSum {
 public:
  ExactSum(const Compute& compute, int64_t size);

  // Adds `term`, fp32 [size], to the sum, and then zeroes `term`. `max_terms` is an upper bound on
  // the number of terms that all ranks together add, which limits how large one may be.
  void Accumulate(const at::Tensor& term, int64_t max_terms);

  // The fixed-point buffer, int64 [size + 1], which the caller all-reduces before MoveTo.
  const at::Tensor& fixed_point_sum() const { return fixed_point_sum_; }

  // Overwrites `result`, fp32 [size], with the sum, and resets the sum to zero. If any term was not
  // finite or was large enough to risk an overflow, the first element of `result` is NaN.
  void MoveTo(const at::Tensor& result);

 private:
  bool with_gpu_kernels_;
  // int64 [size + 1]: the sums, and then a flag that is nonzero if a term did not fit.
  at::Tensor fixed_point_sum_;
};

}  // namespace drover
