// Attention's CPU backend. Each thread takes one head of one sequence at a time. It packs the keys
// and values once for the GEMM micro-kernel, and processes the queries in blocks so that the scores
// stay in cache. Local attention packs only the keys near each block. The backward pass recomputes
// the probabilities instead of storing them.
#include <cmath>

#include "common/simd.h"
#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/gemm/gemm_result.h"

namespace drover {
namespace {

// The number of queries in a block: a multiple of kTileRows that holds a whole sequence of 128.
constexpr int64_t kQueryBlock = 132;
// A smaller block for local attention. With a radius of 64, its 188 keys fit in 192 columns.
constexpr int64_t kLocalQueryBlock = 60;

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

  // Returns the block of queries that starts at row `first`, which is empty at the end.
  Range Block(int64_t first) const {
    return {first, std::min(first + (is_local() ? kLocalQueryBlock : kQueryBlock), rows.end)};
  }
  Range KeysOf(Range queries) const { return attention.KeysOf(queries, rows); }
  // Whether some rows of this sequence are too far apart to attend to each other.
  bool is_local() const { return attention.radius > 0 && attention.radius < rows.size() - 1; }
  float scale() const { return 1 / std::sqrt(static_cast<float>(attention.head_size())); }

  // Applies dropout to the `values` of query `row` for `keys`.
  void Drop(int64_t row, Range keys, std::span<float> values) const {
    DropRowOnCpu(attention.dropout, row,
                 (index * kDropoutColumnsPerHead) + (keys.begin - rows.begin), values);
  }
};

// Sums the gradient of one head's keys or values over the blocks of queries.
class KeyGradient {
 public:
  // Adds weights^T × rows, the share of the queries in `block`. `weights` is [queries, their keys].
  void Add(const AttentionHead& head, Range block, const MatrixView& weights,
           const RightOperand& rows) {
    const bool first = block.begin == head.rows.begin;
    product_.Multiply(head.micro_kernel, weights.Transposed(), rows, !first && !head.is_local());
    if (!head.is_local()) return;
    if (first) local_sums_.assign(head.rows.size() * rows.columns(), 0);
    const int64_t first_key = head.KeysOf(block).begin - head.rows.begin;
    for (int64_t i = 0; i < weights.columns; ++i) {
      AddRow(product_.row(i), LocalRow(first_key + i, rows.columns()));
    }
  }

  void Store(const AttentionHead& head, const MatrixView& to) {
    if (!head.is_local()) return product_.Store(to);
    for (int64_t i = 0; i < to.rows; ++i) to.Write(i, LocalRow(i, to.columns));
  }

 private:
  std::span<float> LocalRow(int64_t i, int64_t width) {
    return std::span(local_sums_).subspan(i * width, width);
  }

  GemmResult product_;
  // In local attention each block has other keys, so the products are summed here instead.
  std::vector<float> local_sums_;
};

// Computes attention for one head. Each thread has an instance, whose buffers are reused across
// tasks.
class HeadKernel {
 public:
  void Forward(const AttentionHead& head, const Rows& qkv, const Rows& context) {
    for (Range block = head.Block(head.rows.begin); block.size() > 0;
         block = head.Block(block.end)) {
      const Range keys = head.KeysOf(block);
      if (block.begin == head.rows.begin || head.is_local()) {
        keys_transposed_.Set(head.micro_kernel, head.Slice(qkv, keys, 1).Transposed());
        values_.Set(head.micro_kernel, head.Slice(qkv, keys, 2));
      }
      ComputeProbabilities(head, qkv, block);
      for (int64_t i = 0; i < block.size(); ++i) {
        head.Drop(block.begin + i, keys, probabilities_.row(i));
      }
      SmallGemm(head.micro_kernel, probabilities_.view(), values_, head.Slice(context, block));
    }
  }

  void Backward(const AttentionHead& head, const Rows& qkv, const Rows& grad_context,
                const Rows& grad_qkv) {
    const MicroKernel& micro_kernel = head.micro_kernel;
    for (Range block = head.Block(head.rows.begin); block.size() > 0;
         block = head.Block(block.end)) {
      const Range keys = head.KeysOf(block);
      if (block.begin == head.rows.begin || head.is_local()) {
        keys_.Set(micro_kernel, head.Slice(qkv, keys, 1));
        keys_transposed_.Set(micro_kernel, head.Slice(qkv, keys, 1).Transposed());
        values_.Set(micro_kernel, head.Slice(qkv, keys, 2).Transposed());
      }
      ComputeProbabilities(head, qkv, block);
      grad_scores_.Multiply(micro_kernel, head.Slice(grad_context, block), values_);
      for (int64_t i = 0; i < block.size(); ++i) {
        head.Drop(block.begin + i, keys, grad_scores_.row(i));
        SoftmaxBackward(probabilities_.row(i), head.scale(), grad_scores_.row(i));
        head.Drop(block.begin + i, keys, probabilities_.row(i));
      }
      block_operand_.Set(micro_kernel, head.Slice(grad_context, block));
      grad_values_.Add(head, block, probabilities_.view(), block_operand_);
      block_operand_.Set(micro_kernel, head.Slice(qkv, block));
      grad_keys_.Add(head, block, grad_scores_.view(), block_operand_);
      SmallGemm(micro_kernel, grad_scores_.view(), keys_, head.Slice(grad_qkv, block));
    }
    grad_keys_.Store(head, head.Slice(grad_qkv, head.rows, 1));
    grad_values_.Store(head, head.Slice(grad_qkv, head.rows, 2));
  }

 private:
  // Sets probabilities_ to [queries of `block`, their keys], with zeros where a key is too far.
  void ComputeProbabilities(const AttentionHead& head, const Rows& qkv, Range block) {
    probabilities_.Multiply(head.micro_kernel, head.Slice(qkv, block), keys_transposed_);
    const float scale = head.scale();
    const int64_t first_key = head.KeysOf(block).begin;
    for (int64_t i = 0; i < block.size(); ++i) {
      const Range keys = head.KeysOf({block.begin + i, block.begin + i + 1});
      const std::span<float> row = probabilities_.row(i);
      const std::span<float> near = row.subspan(keys.begin - first_key, keys.size());
      ScaleRow(1 / Exponentiate(near, scale).sum, near);
      std::ranges::fill(row.first(keys.begin - first_key), 0.0F);
      std::ranges::fill(row.subspan(keys.end - first_key), 0.0F);
    }
  }

  RightOperand keys_, keys_transposed_, values_, block_operand_;
  GemmResult probabilities_, grad_scores_;
  KeyGradient grad_keys_, grad_values_;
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
