// Counter-based dropout. Whether an element is dropped is a hash of its row's key, the dropout's
// site and its column. No mask is stored, the backward pass recomputes the same one, and a token's
// mask does not depend on which rank or micro-batch holds it.
#pragma once

#include <cstdint>
#include <span>

#include "device/compute.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

// Determines the mask of one application of dropout.
struct Dropout {
  double probability = 0;
  // Distinguishes the dropouts of one forward pass, including each use of a shared layer.
  uint32_t site = 0;
  at::Tensor row_keys;  // int32 [rows]: a random key for each row.
};

// Zeroes the dropped elements of `x`, [rows, width], and multiplies the others by 1 / (1 -
// probability), in place. Applying it to a gradient is the backward pass.
void ApplyDropout(const Compute& compute, const Dropout& dropout, const at::Tensor& x);

// The functions below are for kernels that fuse dropout. An element's factor is 0 if it is dropped,
// and otherwise 1 / (1 - probability).

// For reference backends: returns the fp32 factors of `rows` rows from `first_row` on, at
// `columns`, an int64 tensor of column indices that broadcasts against [rows, 1].
at::Tensor DropoutFactors(const Dropout& dropout, int64_t first_row, int64_t rows,
                          const at::Tensor& columns);

// Returns the mask as a kernel argument. It points into `dropout.row_keys`.
DropoutMask MaskOf(const Dropout& dropout);

// For CPU backends: multiplies `values` by the factors of `row`, from `first_column` on.
void DropRowOnCpu(const Dropout& dropout, int64_t row, uint32_t first_column,
                  std::span<float> values);

}  // namespace drover
