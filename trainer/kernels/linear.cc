#include "trainer/kernels/linear.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/device.h"
#include "trainer/kernels/onednn_matmul.h"

namespace drover {
namespace {

void MatMulReference(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias,
                     bool accumulate, const at::Tensor& out) {
  const at::Tensor product = at::mm(a.to(at::kFloat), b.to(at::kFloat));
  if (bias.defined()) product.add_(bias);
  if (accumulate) product.add_(out);
  out.copy_(product);
}

void MatMulOnGpu(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias, bool accumulate,
                 at::Tensor out) {
  const int beta = accumulate || bias.defined() ? 1 : 0;
  if (out.scalar_type() == a.scalar_type()) {
    at::addmm_out(out, bias.defined() ? bias.to(out.scalar_type()) : out, a, b, beta);
    return;
  }
  if (bias.defined()) out.copy_(bias);
  // bf16 in, fp32 out. LibTorch 2.10 takes an fp32 addend here; check that when changing version.
  at::addmm_out(out, out, a, b, at::kFloat, beta, /*alpha=*/1);
}

// out = a b, plus either `bias` on every row or, if `accumulate`, what `out` held. `a` and `b` may
// be transposed views.
void MatMul(const Compute& compute, const at::Tensor& a, const at::Tensor& b,
            const at::Tensor& bias, bool accumulate, const at::Tensor& out) {
  if (compute.fast_cuda()) {
    MatMulOnGpu(a, b, bias, accumulate, out);
  } else if (compute.fast_cpu() && (compute.dtype == at::kFloat || CpuHasBf16())) {
    OneDnnMatMul(a, b, bias, accumulate, out);
  } else {
    MatMulReference(a, b, bias, accumulate, out);
  }
}

// Threads take columns, not rows, so each sum has one order.
void AddColumnSumsOnCpu(const Rows& rows, float* sums) {
  at::parallel_for(0, rows.width(), 256, [&](int64_t begin, int64_t end) {
    std::vector<float> row(end - begin);
    std::vector<float> total(end - begin);
    for (int64_t i = 0; i < rows.count(); ++i) {
      rows.Read(i, row, begin);
      AddRow(row, total);
    }
    AddRow(total, {sums + begin, sums + end});
  });
}

}  // namespace

void LinearForward(const Compute& compute, const Linear& linear, const at::Tensor& x,
                   const at::Tensor& y) {
  MatMul(compute, x, linear.weight.rounded.t(), linear.bias.weight, /*accumulate=*/false, y);
}

void SetInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& dy,
                      const at::Tensor& dx) {
  MatMul(compute, dy, linear.weight.rounded, {}, /*accumulate=*/false, dx);
}

void AddInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& dy,
                      const at::Tensor& dx) {
  MatMul(compute, dy, linear.weight.rounded, {}, /*accumulate=*/true, dx);
}

void AddWeightGradients(const Compute& compute, const Linear& linear, const at::Tensor& x,
                        const at::Tensor& dy) {
  MatMul(compute, dy.t(), x, {}, /*accumulate=*/true, linear.weight.gradient);
  if (compute.fast_cpu()) {
    AddColumnSumsOnCpu(Rows(dy), linear.bias.gradient.data_ptr<float>());
  } else {
    linear.bias.gradient.add_(dy.sum(0, /*keepdim=*/false, at::kFloat));
  }
}

}  // namespace drover
