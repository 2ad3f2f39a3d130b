#include "trainer/kernels/orthogonalize.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <algorithm>
#include <cmath>

#include "artifacts/muon_work.h"
#include "trainer/kernels/linear.h"

namespace drover {
namespace {

// Each iteration maps every singular value s to a s + b s^3 + c s^5. These are the coefficients
// that Muon was published with. They raise small values quickly, and leave them between 0.7
// and 1.2.
constexpr double kA = 3.4445;
constexpr double kB = -4.7750;
constexpr double kC = 2.0315;

constexpr double kSmallestNorm = 1e-7;
constexpr double kAdamUpdateRms = 0.2;

}  // namespace

void Orthogonalize(const Compute& compute, const at::Tensor& matrix) {
  // Threads divide the rows, so they do not change the order of the additions.
  const at::Tensor norm = at::linalg_vector_norm(matrix, 2, /*dim=*/1).to(at::kDouble).norm();
  at::Tensor x = matrix.div(norm.clamp_min(kSmallestNorm)).to(compute.dtype);
  at::Tensor next = at::empty_like(x);

  const bool is_wide = matrix.size(0) <= matrix.size(1);
  const auto [shorter, longer] = std::minmax({matrix.size(0), matrix.size(1)});
  const at::Tensor gram = matrix.new_empty({shorter, shorter});
  const at::Tensor polynomial = at::empty_like(gram);
  for (int i = 0; i < kNewtonSchulzIterations; ++i) {
    MatMul(compute, is_wide ? x : x.t(), is_wide ? x.t() : x, gram);
    at::Tensor rounded = gram.to(compute.dtype);
    MatMul(compute, rounded, rounded, polynomial);
    // A fused multiply-add would round differently at the end of each thread's share.
    polynomial.mul_(kC).add_(gram.mul_(kB)).diagonal().add_(kA);
    rounded = polynomial.to(compute.dtype);
    MatMul(compute, is_wide ? rounded : x, is_wide ? x : rounded, next);
    std::swap(x, next);
  }
  matrix.copy_(x).mul_(kAdamUpdateRms * std::sqrt(longer));
}

}  // namespace drover
