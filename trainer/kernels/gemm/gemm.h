#pragma once

#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/micro_kernel.h"

namespace drover {

struct Product {
  MatrixView left;              // [rows, depth]
  MatrixView right;             // [depth, columns]
  MatrixView out;               // [rows, columns], not transposed.
  const float* bias = nullptr;  // Added to every row.
  bool accumulate = false;      // What `out` held is added.
};

// The depth must not be 0. Sums in fp32 and rounds once. The result does not depend on `threads`.
void Multiply(const Tile& tile, const Product& product, int threads);

}  // namespace drover
