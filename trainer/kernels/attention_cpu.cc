// Attention's CPU backend. Each thread takes one head of one sequence at a time. It packs the keys
// and values once for the GEMM micro-kernel, and processes the queries in blocks so that the scores
// stay in cache. The backward pass recomputes the probabilities instead of storing them.
#include <cmath>

#include "common/simd.h"
#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/gemm/packing.h"

namespace drover {
namespace {

// The number of queries in a block: a multiple of kTileRows that holds a whole sequence of 128.
constexpr int64_t kQueryBlock = 132;

// An fp32 matrix that receives the result of a single-threaded GEMM, and reuses its memory.
class GemmResult {
 public:
  // Sets this matrix to left × right or, if `add`, accumulates that into it.
  void Multiply(const MicroKernel& micro_kernel, const MatrixView& left, const RightOperand& right,
                bool add = false) {
    Strip strip = right.strip();
    strip.add = add;
    // The extra cache line keeps the rows from all mapping to the same cache set.
    strip.sums_stride = (strip.tiles * micro_kernel.width) + 16;
    float* const sums = memory_.Reserve(RoundUp(left.rows, kTileRows) * strip.sums_stride);
    view_ = {sums, Element::kFp32, left.rows, right.columns(), strip.sums_stride};
    left_.Set(micro_kernel, left);
    for (int64_t row = 0; row < left.rows; row += kTileRows) {
      left_.Select(row, 0, strip);
      strip.sums = sums + (row * strip.sums_stride);
      micro_kernel.run(strip);
    }
  }

  void Store(const MatrixView& to) const {
    for (int64_t i = 0; i < view_.rows; ++i) to.Write(i, row(i));
  }

  const MatrixView& view() const { return view_; }

  std::span<float> row(int64_t i) const {
    return {static_cast<float*>(view_.At(i, 0)), static_cast<size_t>(view_.columns)};
  }

 private:
  Scratch<float> memory_;
  LeftOperand left_;
  MatrixView view_;
};

// Backward pass of p = softmax(scale * scores) for one row. `gradient` is dL/dp on entry, and is
// overwritten with dL/dscores.
DROVER_VECTORIZED void SoftmaxBackward(std::span<const float> p, float scale,
                                       std::span<float> gradient) {
  float mean = 0;
#pragma omp simd reduction(+ : mean)
  for (size_t i = 0; i < p.size(); ++i) mean += p[i] * gradient[i];
#pragma omp simd
  for (size_t i = 0; i < p.size(); ++i) gradient[i] = scale * p[i] * (gradient[i] - mean);
}

// One task: head number `index` of the sequence that occupies `rows`.
struct AttentionHead {
  const Attention& attention;
  MicroKernel micro_kernel;
  Range rows;
  int64_t index;

  // Returns this head's columns of `some_rows` of `all`. For a QKV matrix, `part` selects the query
  // (0), key (1) or value (2).
  MatrixView Slice(const MatrixView& all, Range some_rows, int64_t part = 0) const {
    const int64_t begin = (part * attention.width()) + (index * attention.head_size());
    return all.Part(some_rows, {begin, begin + attention.head_size()});
  }

  Range Block(int64_t first) const { return {first, std::min(first + kQueryBlock, rows.end)}; }
  float scale() const { return 1 / std::sqrt(static_cast<float>(attention.head_size())); }

  void Drop(int64_t row, std::span<float> values) const {
    DropRowOnCpu(attention.dropout, row, index * kDropoutColumnsPerHead, values);
  }
};

// Computes attention for one head. Each thread has an instance, whose buffers are reused across
// tasks.
class HeadKernel {
 public:
  void Forward(const AttentionHead& head, const Rows& qkv, const Rows& context) {
    keys_transposed_.Set(head.micro_kernel, head.Slice(qkv, head.rows, 1).Transposed());
    values_.Set(head.micro_kernel, head.Slice(qkv, head.rows, 2));
    for (int64_t first = head.rows.begin; first < head.rows.end; first += kQueryBlock) {
      const Range block = head.Block(first);
      ComputeProbabilities(head, head.Slice(qkv, block));
      for (int64_t i = 0; i < block.size(); ++i) head.Drop(first + i, probabilities_.row(i));
      out_.Multiply(head.micro_kernel, probabilities_.view(), values_);
      out_.Store(head.Slice(context, block));
    }
  }

  void Backward(const AttentionHead& head, const Rows& qkv, const Rows& grad_context,
                const Rows& grad_qkv) {
    const MicroKernel& micro_kernel = head.micro_kernel;
    keys_.Set(micro_kernel, head.Slice(qkv, head.rows, 1));
    keys_transposed_.Set(micro_kernel, head.Slice(qkv, head.rows, 1).Transposed());
    values_.Set(micro_kernel, head.Slice(qkv, head.rows, 2).Transposed());
    for (int64_t first = head.rows.begin; first < head.rows.end; first += kQueryBlock) {
      const Range block = head.Block(first);
      ComputeProbabilities(head, head.Slice(qkv, block));
      grad_scores_.Multiply(micro_kernel, head.Slice(grad_context, block), values_);
      for (int64_t i = 0; i < block.size(); ++i) {
        head.Drop(first + i, grad_scores_.row(i));
        SoftmaxBackward(probabilities_.row(i), head.scale(), grad_scores_.row(i));
        head.Drop(first + i, probabilities_.row(i));
      }
      const bool add = first > head.rows.begin;
      block_operand_.Set(micro_kernel, head.Slice(grad_context, block));
      grad_values_.Multiply(micro_kernel, probabilities_.view().Transposed(), block_operand_, add);
      block_operand_.Set(micro_kernel, head.Slice(qkv, block));
      grad_keys_.Multiply(micro_kernel, grad_scores_.view().Transposed(), block_operand_, add);
      out_.Multiply(micro_kernel, grad_scores_.view(), keys_);
      out_.Store(head.Slice(grad_qkv, block));
    }
    grad_keys_.Store(head.Slice(grad_qkv, head.rows, 1));
    grad_values_.Store(head.Slice(grad_qkv, head.rows, 2));
  }

 private:
  void ComputeProbabilities(const AttentionHead& head, const MatrixView& queries) {
    probabilities_.Multiply(head.micro_kernel, queries, keys_transposed_);
    const float scale = head.scale();
    for (int64_t i = 0; i < queries.rows; ++i) {
      ScaleRow(1 / Exponentiate(probabilities_.row(i), scale).sum, probabilities_.row(i));
    }
  }

  RightOperand keys_, keys_transposed_, values_, block_operand_;
  GemmResult probabilities_, out_, grad_scores_, grad_keys_, grad_values_;
};

template <typename Function>
void ForEachHead(const Compute& compute, const Attention& attention, const Function& function) {
  const MicroKernel micro_kernel = MicroKernelFor(compute);
  const int64_t tasks = (std::ssize(attention.offsets) - 1) * attention.heads;
  const int threads = at::get_num_threads();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t task = 0; task < tasks; ++task) {
    thread_local HeadKernel kernel;
    const auto bounds = attention.offsets.subspan(task / attention.heads);
    function(kernel, AttentionHead{
                         attention, micro_kernel, {bounds[0], bounds[1]}, task % attention.heads});
  }
}

}  // namespace

void CpuAttentionForward(const Compute& compute, const Attention& attention) {
  const Rows qkv(attention.qkv);
  const Rows context(attention.context);
  ForEachHead(compute, attention, [&](HeadKernel& kernel, const AttentionHead& head) {
    kernel.Forward(head, qkv, context);
  });
}

void CpuAttentionBackward(const Compute& compute, const Attention& attention,
                          const at::Tensor& grad_context, const at::Tensor& grad_qkv) {
  const Rows qkv(attention.qkv);
  const Rows from(grad_context);
  const Rows to(grad_qkv);
  ForEachHead(compute, attention, [&](HeadKernel& kernel, const AttentionHead& head) {
    kernel.Backward(head, qkv, from, to);
  });
}

}  // namespace drover
