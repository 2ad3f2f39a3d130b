#include "trainer/kernels/relation_loss.h"

#include <ATen/ops/arange.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "artifacts/cost_model.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/gemm/gemm_result.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

// The rows of one head whose relations the CPU backend holds at a time.
constexpr int64_t kRowBlock = 132;

// The score of a padding key. It is finite so that the difference of two such scores is too.
constexpr double kPaddingScore = -1e9;

// The reference backend, for consecutive sequences that it pads to `length`. Adds to `values` and,
// if it is defined, to the fp32 `gradient`.
void AddPaddedSequences(const RelationLoss& loss, Range sequences, int64_t length,
                        const at::Tensor& values, const at::Tensor& gradient) {
  const at::Tensor offsets = loss.device_offsets.slice(0, sequences.begin, sequences.end + 1);
  const at::Tensor padded_rows =
      offsets.slice(0, 0, -1).unsqueeze(1).add(at::arange(length, offsets.options()));
  const at::Tensor is_real = padded_rows.lt(offsets.slice(0, 1).unsqueeze(1));
  const at::Tensor rows = padded_rows.mul(is_real).flatten();  // Padding reads row 0.
  const at::Tensor padding_keys = is_real.logical_not().view({-1, 1, 1, length});
  const at::Tensor row_weights = is_real.div(loss.heads).view({-1, 1, length, 1});

  // Returns [sequences, 3 * heads, length, head size], scaled so that X X^T are the scores.
  const auto split = [&](const at::Tensor& qkv) {
    const at::Tensor x =
        qkv.index_select(0, rows).view({sequences.size(), length, 3 * loss.heads, -1});
    return x.transpose(1, 2).to(at::kFloat).mul(std::pow(x.size(3), -0.25)).contiguous();
  };
  const at::Tensor student = split(loss.student);
  const at::Tensor teacher = split(loss.teacher);
  const at::Tensor sums = values.new_empty({sequences.size(), length});
  const at::Tensor grad_student = student.new_zeros(student.sizes());

  const int64_t block =
      std::max<int64_t>(1, kRelationScores / (sequences.size() * 3 * loss.heads * length));
  for (int64_t first = 0; first < length; first += block) {
    const auto part = [&](const at::Tensor& x) { return x.slice(2, first, first + block); };
    const auto log_relations = [&](const at::Tensor& x) {
      return part(x).matmul(x.mT()).masked_fill_(padding_keys, kPaddingScore).log_softmax(3);
    };
    const at::Tensor log_q = log_relations(student);
    const at::Tensor log_p = log_relations(teacher);
    const at::Tensor p = log_p.exp();
    sums.slice(1, first, first + block).copy_(log_p.sub_(log_q).mul_(p).sum({1, 3}));
    if (!gradient.defined()) continue;
    const at::Tensor grad_scores = log_q.exp_().sub_(p).mul_(part(row_weights));
    part(grad_student).add_(grad_scores.matmul(student));
    grad_student.add_(grad_scores.mT().matmul(part(student)));
  }
  values.index_add_(0, rows, sums.flatten().mul(row_weights.flatten()));
  if (!gradient.defined()) return;
  gradient.index_add_(0, rows, grad_student.transpose(1, 2).reshape({rows.size(0), -1}),
                      loss.scale * std::pow(student.size(3), -0.25));
}

at::Tensor RelationsReference(const RelationLoss& loss) {
  at::Tensor values = loss.student.new_zeros({loss.student.size(0)}, at::kFloat);
  const at::Tensor gradient =
      loss.gradient.defined() ? values.new_zeros(loss.gradient.sizes()) : at::Tensor();
  const int64_t sequences = std::ssize(loss.offsets) - 1;
  for (int64_t begin = 0, end = 0; begin < sequences; begin = end) {
    int64_t length = 0;
    for (; end < sequences; ++end) {
      const int64_t longest = std::max<int64_t>(length, loss.offsets[end + 1] - loss.offsets[end]);
      const int64_t scores = (end + 1 - begin) * 3 * loss.heads * longest * longest;
      if (end > begin && scores > kRelationScores) break;
      length = longest;
    }
    AddPaddedSequences(loss, {begin, end}, length, values, gradient);
  }
  if (gradient.defined()) loss.gradient.copy_(gradient);
  return values;
}

// The CPU backend for one relation head of one sequence. Each thread has an instance, whose buffers
// are reused.
class RelationKernel {
 public:
  // `student`, `teacher` and `gradient`, which may be null, are [length, that model's head size].
  void Run(const MicroKernel& micro_kernel, const MatrixView& student, const MatrixView& teacher,
           std::span<float> values, float scale, const MatrixView* gradient) {
    const float student_scale = 1 / std::sqrt(static_cast<float>(student.columns));
    const float teacher_scale = 1 / std::sqrt(static_cast<float>(teacher.columns));
    student_transposed_.Set(micro_kernel, student.Transposed());
    teacher_transposed_.Set(micro_kernel, teacher.Transposed());
    if (gradient != nullptr) student_.Set(micro_kernel, student);
    for (int64_t first = 0; first < student.rows; first += kRowBlock) {
      const Range block{first, std::min(first + kRowBlock, student.rows)};
      const MatrixView student_block = student.Part(block, {0, student.columns});
      scores_.Multiply(micro_kernel, student_block, student_transposed_);
      teacher_scores_.Multiply(micro_kernel, teacher.Part(block, {0, teacher.columns}),
                               teacher_transposed_);
      for (int64_t i = 0; i < block.size(); ++i) {
        ScaleRow(student_scale, scores_.row(i));
        ScaleRow(teacher_scale, teacher_scores_.row(i));
        values[first + i] = KlOfRow(scores_.row(i), teacher_scores_.row(i), /*temperature=*/1,
                                    scale * student_scale);
      }
      if (gradient == nullptr) continue;
      // scores_ now holds the scores' gradient G. The scores are X X^T, so X gets G^T X + G X.
      block_operand_.Set(micro_kernel, student_block);
      sums_.Multiply(micro_kernel, scores_.view().Transposed(), block_operand_, first > 0);
      block_sums_.Multiply(micro_kernel, scores_.view(), student_);
      for (int64_t i = 0; i < block.size(); ++i) AddRow(block_sums_.row(i), sums_.row(first + i));
    }
    if (gradient != nullptr) sums_.Store(*gradient);
  }

 private:
  RightOperand student_, student_transposed_, teacher_transposed_, block_operand_;
  GemmResult scores_, teacher_scores_, sums_, block_sums_;
};

at::Tensor RelationsOnCpu(const Compute& compute, const RelationLoss& loss) {
  const MicroKernel micro_kernel = MicroKernelFor(compute);
  const int64_t heads = 3 * loss.heads;
  const Rows student(loss.student);
  const Rows teacher(loss.teacher);
  const auto gradient =
      loss.gradient.defined() ? std::optional(Rows(loss.gradient.zero_())) : std::nullopt;
  const at::Tensor by_head = loss.student.new_zeros({heads, student.count()}, at::kFloat);
  const std::span values(by_head.data_ptr<float>(), by_head.numel());
  const auto scale = static_cast<float>(loss.scale / static_cast<double>(loss.heads));
  const int64_t tasks = (std::ssize(loss.offsets) - 1) * heads;
  const int threads = at::get_num_threads();
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
  for (int64_t task = 0; task < tasks; ++task) {
    thread_local RelationKernel kernel;
    const Range rows{loss.offsets[task / heads], loss.offsets[(task / heads) + 1]};
    const int64_t head = task % heads;
    const auto part = [&](const Rows& all) {
      return all.Part(rows, EvenSplit({0, all.width()}, head, heads));
    };
    const MatrixView head_gradient = gradient ? part(*gradient) : MatrixView();
    kernel.Run(micro_kernel, part(student), part(teacher),
               values.subspan((head * student.count()) + rows.begin, rows.size()), scale,
               gradient ? &head_gradient : nullptr);
  }
  return by_head.sum(0).div_(loss.heads);
}

}  // namespace

at::Tensor RelationDivergence(const Compute& compute, const RelationLoss& loss) {
  return compute.fast_cpu() ? RelationsOnCpu(compute, loss) : RelationsReference(loss);
}

}  // namespace drover
