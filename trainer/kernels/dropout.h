// Whether an element is dropped is a hash of its row's key, its site and its column. Nothing is
// stored, the backward pass gets the same mask, and a token's mask does not depend on which rank or
// micro-batch holds it.
#pragma once

#include <cstdint>
#include <span>

#include "device/compute.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

struct Dropout {
  double probability = 0;
  uint32_t site = 0;    // Different for each place in the model, and each use of a shared layer.
  at::Tensor row_keys;  // int32 [rows].
};

// Zeroes the dropped elements of `x` and scales up the others. It is its own backward pass.
void ApplyDropout(const Compute& compute, const Dropout& dropout, const at::Tensor& x);

// For other kernels. An element's factor is 0 or 1 / (1 - probability).

// The factors of `rows` at `columns`, an int64 tensor that broadcasts against [rows, 1].
at::Tensor DropoutFactors(const Dropout& dropout, int64_t first_row, int64_t rows,
                          const at::Tensor& columns);

DropoutMask MaskOf(const Dropout& dropout);

// Multiplies `values` by the factors of one row from `first_column` on.
void DropRowOnCpu(const Dropout& dropout, int64_t row, uint32_t first_column,
                  std::span<float> values);

}  // namespace drover
