#include "trainer/kernels/teacher_losses.h"

#include <algorithm>
#include <cmath>

#include "common/simd.h"
#include "device/launch.h"
#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/teacher_losses_gpu.h"

namespace drover {
namespace {

// Stores a reference backend's [rows, 1] losses and accumulates its [rows, width] gradients, for
// the rows that `loss` counts.
void Finish(const RowLoss& loss, const at::Tensor& values, const at::Tensor& gradients) {
  const at::Tensor counted = loss.counted.to(at::kFloat);
  loss.values.copy_(values.squeeze(1).mul(counted));
  if (loss.gradient.defined()) loss.gradient.add_(gradients.mul_(counted.unsqueeze(1)), loss.scale);
}

void KlReference(const at::Tensor& student, const at::Tensor& teacher, double temperature,
                 const RowLoss& loss) {
  const at::Tensor log_q = student.div(temperature).log_softmax(1);
  const at::Tensor log_p = teacher.div(temperature).log_softmax(1);
  const at::Tensor p = log_p.exp();
  const at::Tensor values = log_p.sub_(log_q).mul_(p).sum(1, true).mul(temperature * temperature);
  Finish(loss, values, log_q.exp_().sub_(p).mul_(temperature));
}

void CosineReference(const at::Tensor& student, const at::Tensor& teacher, const RowLoss& loss) {
  const at::Tensor s = student.to(at::kFloat);
  const at::Tensor t = teacher.to(at::kFloat);
  const at::Tensor ss = s.square().sum(1, true).add(kCosineEpsilon);
  const at::Tensor norms = ss.mul(t.square().sum(1, true).add(kCosineEpsilon)).sqrt();
  const at::Tensor cosine = s.mul(t).sum(1, true).div(norms);
  Finish(loss, cosine.neg().add(1), s.mul(cosine.div(ss)).sub_(t.div(norms)));
}

// Like KlOfRow, for the cosine distance.
DROVER_VECTORIZED float CosineOfRow(std::span<float> s, std::span<const float> t, float scale) {
  float ss = kCosineEpsilon;
  float tt = kCosineEpsilon;
  float st = 0;
#pragma omp simd reduction(+ : ss, tt, st)
  for (size_t i = 0; i < s.size(); ++i) {
    ss += s[i] * s[i];
    tt += t[i] * t[i];
    st += s[i] * t[i];
  }
  const float norms = std::sqrt(ss * tt);
  const float s_factor = scale * st / norms / ss;
  const float t_factor = scale / norms;
#pragma omp simd
  for (size_t i = 0; i < s.size(); ++i) s[i] = (s[i] * s_factor) - (t[i] * t_factor);
  return 1 - (st / norms);
}

// Applies `row_loss`, which is KlOfRow or CosineOfRow, to every counted row, and stores its
// results.
template <typename RowLossFunction>
void RunOnCpu(const Rows& student, const Rows& teacher, const RowLoss& loss,
              const RowLossFunction& row_loss) {
  TORCH_INTERNAL_ASSERT(student.count() == teacher.count() && student.width() == teacher.width());
  const auto* const counted = loss.counted.const_data_ptr<int32_t>();
  auto* const values = loss.values.data_ptr<float>();
  const auto gradient = loss.gradient.defined() ? std::optional(Rows(loss.gradient)) : std::nullopt;
  ForEachRow(student, [&](int64_t row, std::span<float> s, std::span<float> t) {
    values[row] = 0;
    if (counted[row] == 0) return;
    student.Read(row, s);
    teacher.Read(row, t);
    values[row] = row_loss(s, t, static_cast<float>(loss.scale));
    if (!gradient) return;
    gradient->Read(row, t);
    AddRow(s, t);
    gradient->Write(row, t);
  });
}

}  // namespace

DROVER_VECTORIZED float KlOfRow(std::span<float> s, std::span<float> t, float temperature,
                                float scale) {
  const float inverse_temperature = 1 / temperature;
  const float s_max = RowMax(s);
  const float t_max = RowMax(t);
  float s_sum = 0;
  float t_sum = 0;
  float gaps = 0;
  // Summing block by block keeps the rounding error small for a large vocabulary.
  constexpr size_t kBlock = 1024;
  for (size_t first = 0; first < s.size(); first += kBlock) {
    const size_t end = std::min(first + kBlock, s.size());
    float s_block = 0;
    float t_block = 0;
    float gaps_block = 0;
#pragma omp simd reduction(+ : s_block, t_block, gaps_block)
    for (size_t i = first; i < end; ++i) {
      const float s_shifted = s[i] - s_max;
      const float t_shifted = t[i] - t_max;
      s[i] = Exp(s_shifted * inverse_temperature);
      t[i] = Exp(t_shifted * inverse_temperature);
      s_block += s[i];
      t_block += t[i];
      gaps_block += t[i] * (t_shifted - s_shifted);
    }
    s_sum += s_block;
    t_sum += t_block;
    gaps += gaps_block;
  }
  const float s_factor = scale * temperature / s_sum;
  const float t_factor = scale * temperature / t_sum;
#pragma omp simd
  for (size_t i = 0; i < s.size(); ++i) s[i] = (s[i] * s_factor) - (t[i] * t_factor);
  return KlFromSums(s_sum, t_sum, gaps, temperature);
}

void KlDivergence(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                  double temperature, const RowLoss& loss) {
  if (compute.fast_cpu()) {
    RunOnCpu(Rows(student), Rows(teacher), loss,
             [&](std::span<float> s, std::span<float> t, float scale) {
               return KlOfRow(s, t, static_cast<float>(temperature), scale);
             });
  } else {
    KlReference(student.to(at::kFloat), teacher.to(at::kFloat), temperature, loss);
  }
}

void CosineDistance(const Compute& compute, const at::Tensor& student, const at::Tensor& teacher,
                    const RowLoss& loss) {
  if (compute.fast_cpu()) {
    RunOnCpu(Rows(student), Rows(teacher), loss, CosineOfRow);
  } else if (compute.fast_gpu()) {
    gpu::WithMatrixType({student, teacher, loss.gradient}, [&]<typename M> {
      gpu::LaunchOverRows(
          student,
          gpu::CosineKernel<M>{gpu::ViewOf(student), gpu::ViewOf(teacher),
                               gpu::ViewOf(loss.gradient), loss.counted.const_data_ptr<int32_t>(),
                               static_cast<float>(loss.scale), loss.values.data_ptr<float>()});
    });
  } else {
    CosineReference(student, teacher, loss);
  }
}

}  // namespace drover
