#include "trainer/kernels/dropout.h"

#include <ATen/ops/arange.h>

#include "common/simd.h"
#include "device/launch.h"
#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/dropout_gpu.h"

namespace drover {
namespace {

constexpr int64_t kLow32 = 0xFFFFFFFF;

// Computes Hash32 on each element of an int64 tensor of 32-bit values.
at::Tensor Hash32Reference(at::Tensor x) {
  x = x.bitwise_xor(x.__rshift__(16)).mul(int64_t{kHashMultiplier1}).bitwise_and(kLow32);
  x = x.bitwise_xor(x.__rshift__(15)).mul(int64_t{kHashMultiplier2}).bitwise_and(kLow32);
  return x.bitwise_xor(x.__rshift__(15));
}

DROVER_VECTORIZED void DropRow(const DropoutMask mask, int64_t row, uint32_t first_column,
                               std::span<float> values) {
  const uint32_t start = mask.RowStart(row);
  const auto size = static_cast<uint32_t>(values.size());
#pragma omp simd
  for (uint32_t i = 0; i < size; ++i) values[i] *= mask.Factor(start, first_column + i);
}

}  // namespace

DropoutMask MaskOf(const Dropout& dropout) {
  if (dropout.probability == 0) return {};
  return {.row_keys = static_cast<const uint32_t*>(dropout.row_keys.const_data_ptr()),
          .site_hash = Hash32(dropout.site),
          .threshold = static_cast<uint32_t>(dropout.probability * 0x1p32),
          .scale = static_cast<float>(1 / (1 - dropout.probability))};
}

at::Tensor DropoutFactors(const Dropout& dropout, int64_t first_row, int64_t rows,
                          const at::Tensor& columns) {
  const at::Tensor keys = dropout.row_keys.narrow(0, first_row, rows).to(at::kLong);
  const at::Tensor starts =
      Hash32Reference(keys.bitwise_and(kLow32).bitwise_xor(int64_t{Hash32(dropout.site)}));
  const at::Tensor counters =
      starts.unsqueeze(1).add(columns.mul(int64_t{DropoutMask::kColumnStep}));
  const at::Tensor kept =
      Hash32Reference(counters.bitwise_and(kLow32)).ge(int64_t{MaskOf(dropout).threshold});
  return kept.to(at::kFloat).mul_(1 / (1 - dropout.probability));
}

void DropRowOnCpu(const Dropout& dropout, int64_t row, uint32_t first_column,
                  std::span<float> values) {
  if (dropout.probability > 0) DropRow(MaskOf(dropout), row, first_column, values);
}

void ApplyDropout(const Compute& compute, const Dropout& dropout, const at::Tensor& x) {
  if (dropout.probability == 0) return;
  if (compute.fast_gpu()) {
    const gpu::Tiles tiles(x.size(0), x.size(1));
    gpu::WithMatrixType({x}, [&]<typename M> {
      gpu::Launch(x.device(), tiles.grid(),
                  gpu::DropoutKernel<M>{tiles, MaskOf(dropout), gpu::ViewOf(x)});
    });
    return;
  }
  if (compute.reference) {
    x.mul_(
        DropoutFactors(dropout, 0, x.size(0), at::arange(x.size(1), x.options().dtype(at::kLong))));
    return;
  }
  const Rows rows(x);
  ForEachRow(rows, [&](int64_t row, std::span<float> values, std::span<float> /*unused*/) {
    rows.Read(row, values);
    DropRowOnCpu(dropout, row, 0, values);
    rows.Write(row, values);
  });
}

}  // namespace drover
