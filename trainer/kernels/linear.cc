#include "trainer/kernels/linear.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "device/launch.h"
#include "trainer/kernels/amx_matmul.h"
#include "trainer/kernels/column_sums.h"
#include "trainer/kernels/column_sums_gpu.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/cuda_operators_on_cpu.h"
#include "trainer/kernels/gemm/gemm.h"

namespace drover {
namespace {

void MatMulReference(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias,
                     bool accumulate, const at::Tensor& out) {
  const at::Tensor args = at::mm(a.to(at::kFloat), b.to(at::kFloat));
  if (bias.defined()) args.add_(bias);
  if (accumulate) args.add_(out);
  out.copy_(args);
}

// Calls cuBLAS, which accumulates in fp32. A bias must have the output's dtype, so a 16-bit output
// takes the bias's compute weight, and an fp32 output its master weight.
void MatMulOnGpu(const at::Tensor& a, const at::Tensor& b, const Parameter& bias, bool accumulate,
                 at::Tensor out) {
  const bool biased = bias.weight.defined();
  const int beta = accumulate || biased ? 1 : 0;
  if (out.scalar_type() == a.scalar_type()) {
    at::addmm_out(out, biased ? bias.compute_weight : out, a, b, beta);
  } else {
    if (out.is_cpu()) RegisterCudaOperatorsOnCpu();
    if (biased) out.copy_(bias.weight);
    at::addmm_out(out, out, a, b, at::kFloat, beta, /*alpha=*/1);
  }
}

// Computes out = a b + bias or, if `accumulate`, out += a b. `a` and `b` may be transposed views,
// and `bias` may be empty.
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
    Gemm(MicroKernelFor(compute), {HostView(a), HostView(b), Rows(out), addend, accumulate},
         at::get_num_threads());
  }
}

// Accumulates the column sums of `rows` into `sums`. Threads divide the columns, not the rows, so
// the order of additions does not depend on the number of threads.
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

void MatMul(const Compute& compute, const at::Tensor& a, const at::Tensor& b,
            const at::Tensor& out) {
  MatMul(compute, a, b, /*bias=*/{}, /*accumulate=*/false, out);
}

void LinearForward(const Compute& compute, const Linear& linear, const at::Tensor& x,
                   const at::Tensor& y) {
  MatMul(compute, x, linear.weight.compute_weight.t(), linear.bias, /*accumulate=*/false, y);
}

void SetInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& grad_y,
                      const at::Tensor& grad_x) {
  MatMul(compute, grad_y, linear.weight.compute_weight, {}, /*accumulate=*/false, grad_x);
}

void AddInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& grad_y,
                      const at::Tensor& grad_x) {
  MatMul(compute, grad_y, linear.weight.compute_weight, {}, /*accumulate=*/true, grad_x);
}

void AddWeightGradients(const Compute& compute, const Linear& linear, const at::Tensor& x,
                        const at::Tensor& grad_y) {
  MatMul(compute, grad_y.t(), x, {}, /*accumulate=*/true, linear.weight.gradient);
  if (linear.bias.weight.defined()) AddBiasGradient(compute, linear.bias, grad_y);
}

void AddBiasGradient(const Compute& compute, const Parameter& bias, const at::Tensor& grad_y) {
  if (compute.fast_cpu()) {
    AddColumnSumsOnCpu(Rows(grad_y), bias.gradient.data_ptr<float>());
  } else if (compute.fast_gpu()) {
    const gpu::Tiles tiles(grad_y.size(0), grad_y.size(1));
    const gpu::ColumnSums sums(tiles.strips(), {bias.gradient});
    gpu::WithMatrixType({grad_y}, [&]<typename M> {
      gpu::Launch(grad_y.device(), tiles.grid(),
                  gpu::ColumnSumsKernel<M>{tiles, gpu::ViewOf(grad_y), sums.strip_sums()});
    });
    sums.AddToTotals();
  } else {
    bias.gradient.add_(grad_y.sum(0, /*keepdim=*/false, at::kFloat));
  }
}

int64_t PaddedWidth(const Compute& compute, int64_t width) {
  return compute.fast_gpu() ? RoundUp(width, gpu::kPackSize) : width;
}

Linear PadOutputs(const Compute& compute, Linear linear) {
  static_assert(Parameters::kTailPadding >= gpu::kPackSize);
  for (Parameter* parameter : {&linear.weight, &linear.bias}) {
    for (at::Tensor* view :
         {&parameter->weight, &parameter->compute_weight, &parameter->gradient}) {
      if (!view->defined()) continue;
      std::vector<int64_t> shape = view->sizes().vec();
      shape[0] = PaddedWidth(compute, shape[0]);
      *view = view->as_strided(shape, view->strides());
    }
  }
  return linear;
}

}  // namespace drover
