// One head of one sequence is a task for one thread. It packs the keys and values once, and takes
// queries a block at a time so that the scores stay in cache. The backward pass computes those
// again instead of storing them.
#include <cmath>

#include "common/simd.h"
#include "trainer/kernels/attention_backends.h"
#include "trainer/kernels/cpu_rows.h"
#include "trainer/kernels/gemm/packing.h"

namespace drover {
namespace {

constexpr int64_t kQueryBlock = 132;  // Whole strips, and all of a sequence of 128.

// The result of a product, in fp32.
class Sums {
 public:
  // Sets this to left × right, plus its old value if `add`.
  void Multiply(const Tile& tile, const MatrixView& left, const RightOperand& right,
                bool add = false) {
    Strip strip = right.strip();
    strip.add = add;
    strip.sums_stride = (strip.tiles * tile.width) + 16;  // Keeps a column out of one cache set.
    float* const sums = memory_.Reserve(RoundUp(left.rows, kTileRows) * strip.sums_stride);
    view_ = {sums, Element::kFp32, left.rows, right.columns(), strip.sums_stride};
    left_.Set(tile, left);
    for (int64_t row = 0; row < left.rows; row += kTileRows) {
      left_.Select(row, 0, strip);
      strip.sums = sums + (row * strip.sums_stride);
      tile.multiply(strip);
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

// Turns the gradient of probabilities `p` into that of their scores before `scale`.
DROVER_VECTORIZED void SoftmaxBackward(std::span<const float> p, float scale,
                                       std::span<float> gradient) {
  float mean = 0;
#pragma omp simd reduction(+ : mean)
  for (size_t i = 0; i < p.size(); ++i) mean += p[i] * gradient[i];
#pragma omp simd
  for (size_t i = 0; i < p.size(); ++i) gradient[i] = scale * p[i] * (gradient[i] - mean);
}

struct AttentionHead {
  const Attention& attention;
  Tile tile;
  Range rows;
  int64_t index;

  // Its columns in the query (0), key (1) or value (2) part of `all`.
  MatrixView Of(const MatrixView& all, Range some_rows, int64_t part = 0) const {
    const int64_t begin = (part * attention.width()) + (index * attention.head_size());
    return all.Part(some_rows, {begin, begin + attention.head_size()});
  }

  Range Block(int64_t first) const { return {first, std::min(first + kQueryBlock, rows.end)}; }
  float scale() const { return 1 / std::sqrt(static_cast<float>(attention.head_size())); }

  void Drop(int64_t row, std::span<float> values) const {
    DropRowOnCpu(attention.dropout, row, index * kDropoutColumnsPerHead, values);
  }
};

// Each thread has one, and keeps its memory from task to task.
class HeadKernel {
 public:
  void Forward(const AttentionHead& head, const Rows& qkv, const Rows& context) {
    keys_across_.Set(head.tile, head.Of(qkv, head.rows, 1).Transposed());
    values_.Set(head.tile, head.Of(qkv, head.rows, 2));
    for (int64_t first = head.rows.begin; first < head.rows.end; first += kQueryBlock) {
      const Range block = head.Block(first);
      FindProbabilities(head, head.Of(qkv, block));
      for (int64_t i = 0; i < block.size(); ++i) head.Drop(first + i, p_.row(i));
      out_.Multiply(head.tile, p_.view(), values_);
      out_.Store(head.Of(context, block));
    }
  }

  void Backward(const AttentionHead& head, const Rows& qkv, const Rows& dcontext,
                const Rows& dqkv) {
    const Tile& tile = head.tile;
    keys_.Set(tile, head.Of(qkv, head.rows, 1));
    keys_across_.Set(tile, head.Of(qkv, head.rows, 1).Transposed());
    values_.Set(tile, head.Of(qkv, head.rows, 2).Transposed());
    for (int64_t first = head.rows.begin; first < head.rows.end; first += kQueryBlock) {
      const Range block = head.Block(first);
      FindProbabilities(head, head.Of(qkv, block));
      dscores_.Multiply(tile, head.Of(dcontext, block), values_);
      for (int64_t i = 0; i < block.size(); ++i) {
        head.Drop(first + i, dscores_.row(i));
        SoftmaxBackward(p_.row(i), head.scale(), dscores_.row(i));
        head.Drop(first + i, p_.row(i));
      }
      const bool add = first > head.rows.begin;
      of_block_.Set(tile, head.Of(dcontext, block));
      dvalues_.Multiply(tile, p_.view().Transposed(), of_block_, add);
      of_block_.Set(tile, head.Of(qkv, block));
      dkeys_.Multiply(tile, dscores_.view().Transposed(), of_block_, add);
      out_.Multiply(tile, dscores_.view(), keys_);
      out_.Store(head.Of(dqkv, block));
    }
    dkeys_.Store(head.Of(dqkv, head.rows, 1));
    dvalues_.Store(head.Of(dqkv, head.rows, 2));
  }

 private:
  void FindProbabilities(const AttentionHead& head, const MatrixView& queries) {
    p_.Multiply(head.tile, queries, keys_across_);
    const float scale = head.scale();
    for (int64_t i = 0; i < queries.rows; ++i) {
      ScaleRow(1 / Exponentiate(p_.row(i), scale).sum, p_.row(i));
    }
  }

  RightOperand keys_, keys_across_, values_, of_block_;
  Sums p_, out_, dscores_, dkeys_, dvalues_;
};

template <typename Function>
void ForEachHead(const Compute& compute, const Attention& attention, const Function& function) {
  const Tile tile = TileFor(compute);
  const int64_t tasks = (std::ssize(attention.offsets) - 1) * attention.heads;
  const int threads = at::get_num_threads();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t task = 0; task < tasks; ++task) {
    thread_local HeadKernel kernel;
    const auto bounds = attention.offsets.subspan(task / attention.heads);
    function(kernel,
             AttentionHead{attention, tile, {bounds[0], bounds[1]}, task % attention.heads});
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
                          const at::Tensor& dcontext, const at::Tensor& dqkv) {
  const Rows qkv(attention.qkv);
  const Rows from(dcontext);
  const Rows to(dqkv);
  ForEachHead(compute, attention, [&](HeadKernel& kernel, const AttentionHead& head) {
    kernel.Backward(head, qkv, from, to);
  });
}

}  // namespace drover
