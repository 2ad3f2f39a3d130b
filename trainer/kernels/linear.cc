#include "trainer/kernels/linear.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "device/launch.h"
#include "trainer/kernels/amx_matmul.h"
#include "trainer/kernels/column_sums.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/cuda_operators_on_cpu.h"
#include "trainer/kernels/gemm/gemm.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover {
namespace {

void MatMulReference(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias,
                     bool accumulate, const at::Tensor& out) {
  const at::Tensor product = at::mm(a.to(at::kFloat), b.to(at::kFloat));
  if (bias.defined()) product.add_(bias);
  if (accumulate) product.add_(out);
  out.copy_(product);
}

// cuBLAS sums in fp32, and adds a bias of the result's type as it writes.
void MatMulOnGpu(const at::Tensor& a, const at::Tensor& b, const Parameter& bias, bool accumulate,
                 at::Tensor out) {
  const bool biased = bias.weight.defined();
  const int beta = accumulate || biased ? 1 : 0;
  if (out.scalar_type() == a.scalar_type()) {
    at::addmm_out(out, biased ? bias.rounded : out, a, b, beta);
  } else {
    if (out.is_cpu()) RegisterCudaOperatorsOnCpu();
    if (biased) out.copy_(bias.weight);
    at::addmm_out(out, out, a, b, at::kFloat, beta, /*alpha=*/1);
  }
}

// out = a b, plus either `bias` on every row or, if `accumulate`, what `out` held. `a` and `b` may
// be transposed views.
void MatMul(const Compute& compute, const at::Tensor& a, const at::Tensor& b, const Parameter& bias,
            bool accumulate, const at::Tensor& out) {
  if (compute.fast_gpu()) {
    MatMulOnGpu(a, b, bias, accumulate, out);
  } else if (compute.reference) {
    MatMulReference(a, b, bias.weight, accumulate, out);
  } else if (compute.dtype == at::kBFloat16 && CpuHasAmx() && !compute.emulate_avx512) {
    AmxMatMul(a, b, bias.weight, accumulate, out);
  } else {
    const float* addend = bias.weight.defined() ? bias.weight.const_data_ptr<float>() : nullptr;
    Multiply(TileFor(compute), {HostView(a), HostView(b), Rows(out), addend, accumulate},
             at::get_num_threads());
  }
}

// Threads take columns, not rows, so each sum has one order.
void AddColumnSumsOnCpu(const Rows& rows, float* sums) {
  at::parallel_for(0, rows.width(), 32, [&](int64_t begin, int64_t end) {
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
  MatMul(compute, x, linear.weight.rounded.t(), linear.bias, /*accumulate=*/false, y);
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
  if (linear.bias.weight.defined()) AddBiasGradient(compute, linear.bias, dy);
}

void AddBiasGradient(const Compute& compute, const Parameter& bias, const at::Tensor& dy) {
  if (compute.fast_cpu()) {
    AddColumnSumsOnCpu(Rows(dy), bias.gradient.data_ptr<float>());
  } else if (compute.fast_gpu()) {
    const Tiles tiles(dy.size(0), dy.size(1));
    const ColumnSums sums(tiles.strips(), {bias.gradient});
    WithMatrixType({dy}, [&]<typename M> {
      Launch(dy.device(), tiles.grid(), ColumnSumsKernel<M>{tiles, ViewOf(dy), sums.strip_sums()});
    });
    sums.AddToTotals();
  } else {
    bias.gradient.add_(dy.sum(0, /*keepdim=*/false, at::kFloat));
  }
}

int64_t PaddedWidth(const Compute& compute, int64_t width) {
  return compute.fast_gpu() ? RoundUp(width, kPack) : width;
}

Linear PadOutputs(const Compute& compute, Linear linear) {
  static_assert(Parameters::kSlack >= kPack);
  for (Parameter* parameter : {&linear.weight, &linear.bias}) {
    for (at::Tensor* view : {&parameter->weight, &parameter->rounded, &parameter->gradient}) {
      if (!view->defined()) continue;
      std::vector<int64_t> shape = view->sizes().vec();
      shape[0] = PaddedWidth(compute, shape[0]);
      *view = view->as_strided(shape, view->strides());
    }
  }
  return linear;
}

}  // namespace drover
