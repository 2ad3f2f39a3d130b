// One head of one sequence is a task for one thread. It takes queries a block at a time, so that
// the scores stay in cache, and the backward pass computes them again instead of storing them.
#include <oneapi/dnnl/dnnl.h>

#include <cmath>

#include "common/ranges.h"
#include "common/simd.h"
#include "trainer/kernels/attention_forms.h"
#include "trainer/kernels/cpu_rows.h"

namespace drover {
namespace {

constexpr int64_t kQueryBlock = 128;

// A row-major fp32 matrix that keeps its memory from task to task.
class Matrix {
 public:
  void Reshape(int64_t rows, int64_t columns) {
    rows_ = rows;
    columns_ = columns;
    if (std::ssize(values_) < rows * columns) values_.resize(rows * columns);
  }

  void Load(const Rows& from, Range rows, Range columns) {
    Reshape(rows.size(), columns.size());
    for (int64_t i = 0; i < rows_; ++i) from.Read(rows.begin + i, row(i), columns.begin);
  }

  void Store(const Rows& to, Range rows, Range columns) {
    for (int64_t i = 0; i < rows_; ++i) to.Write(rows.begin + i, row(i), columns.begin);
  }

  // Sets this to scale * a b, plus its old value if `add`. A form of 'T' transposes the operand.
  void Multiply(const Matrix& a, char a_form, const Matrix& b, char b_form, float scale = 1,
                bool add = false) {
    Reshape(a_form == 'T' ? a.columns_ : a.rows_, b_form == 'T' ? b.rows_ : b.columns_);
    const dnnl_status_t status =
        dnnl_sgemm(a_form, b_form, rows_, columns_, a_form == 'T' ? a.rows_ : a.columns_, scale,
                   a.values_.data(), a.columns_, b.values_.data(), b.columns_, add ? 1 : 0,
                   values_.data(), columns_);
    TORCH_CHECK(status == dnnl_success, "oneDNN could not multiply: status ", status);
  }

  std::span<float> row(int64_t i) { return std::span(values_).subspan(i * columns_, columns_); }

 private:
  std::vector<float> values_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

// Turns the gradient of probabilities `p` into that of their scores.
DROVER_VECTORIZED void SoftmaxBackward(std::span<const float> p, std::span<float> gradient) {
  float mean = 0;
#pragma omp simd reduction(+ : mean)
  for (size_t i = 0; i < p.size(); ++i) mean += p[i] * gradient[i];
#pragma omp simd
  for (size_t i = 0; i < p.size(); ++i) gradient[i] = p[i] * (gradient[i] - mean);
}

// One thread's tasks.
class HeadWorker {
 public:
  explicit HeadWorker(const Attention& attention)
      : attention_(attention),
        qkv_(attention.qkv),
        width_(attention.width()),
        head_size_(attention.head_size()),
        scale_(1 / std::sqrt(static_cast<float>(head_size_))) {}

  void Select(int64_t sequence, int64_t head) {
    rows_ = {.begin = attention_.offsets[sequence], .end = attention_.offsets[sequence + 1]};
    head_ = head;
    key_.Load(qkv_, rows_, Columns(1));
    value_.Load(qkv_, rows_, Columns(2));
  }

  void Forward(const Rows& context) {
    for (int64_t first = rows_.begin; first < rows_.end; first += kQueryBlock) {
      const Range block = FindProbabilities(first);
      for (int64_t i = 0; i < block.size(); ++i) Drop(first + i, p_.row(i));
      out_.Multiply(p_, 'N', value_, 'N');
      out_.Store(context, block, Columns(0));
    }
  }

  void Backward(const Rows& dcontext, const Rows& dqkv) {
    for (int64_t first = rows_.begin; first < rows_.end; first += kQueryBlock) {
      const Range block = FindProbabilities(first);
      out_.Load(dcontext, block, Columns(0));
      dscores_.Multiply(out_, 'N', value_, 'T');
      for (int64_t i = 0; i < block.size(); ++i) {
        Drop(first + i, dscores_.row(i));
        SoftmaxBackward(p_.row(i), dscores_.row(i));
        Drop(first + i, p_.row(i));
      }
      const bool add = first > rows_.begin;
      dvalue_.Multiply(p_, 'T', out_, 'N', 1, add);
      dkey_.Multiply(dscores_, 'T', query_, 'N', scale_, add);
      out_.Multiply(dscores_, 'N', key_, 'N', scale_);
      out_.Store(dqkv, block, Columns(0));
    }
    dkey_.Store(dqkv, rows_, Columns(1));
    dvalue_.Store(dqkv, rows_, Columns(2));
  }

 private:
  // This head's columns in the query (0), key (1) or value (2) part.
  Range Columns(int64_t part) const {
    const int64_t begin = (part * width_) + (head_ * head_size_);
    return {.begin = begin, .end = begin + head_size_};
  }

  // Sets query_ and p_ for the block of queries that starts at row `first`, and returns its rows.
  Range FindProbabilities(int64_t first) {
    const Range block{.begin = first, .end = std::min(first + kQueryBlock, rows_.end)};
    query_.Load(qkv_, block, Columns(0));
    p_.Multiply(query_, 'N', key_, 'T', scale_);
    for (int64_t i = 0; i < block.size(); ++i) ScaleRow(1 / Exponentiate(p_.row(i)).sum, p_.row(i));
    return block;
  }

  void Drop(int64_t row, std::span<float> values) const {
    DropRowOnCpu(attention_.dropout, row, head_ * kDropoutColumnsPerHead, values);
  }

  const Attention& attention_;
  Rows qkv_;
  int64_t width_;
  int64_t head_size_;
  float scale_;
  Range rows_;
  int64_t head_ = 0;
  Matrix query_, key_, value_, p_, out_, dscores_, dkey_, dvalue_;
};

template <typename Function>
void ForEachHead(const Attention& attention, const Function& function) {
  const int64_t sequences = std::ssize(attention.offsets) - 1;
  // Sequences vary fastest, so that every thread gets both long and short ones.
  at::parallel_for(0, sequences * attention.heads, 1, [&](int64_t begin, int64_t end) {
    HeadWorker worker(attention);
    for (int64_t task = begin; task < end; ++task) {
      worker.Select(task % sequences, task / sequences);
      function(worker);
    }
  });
}

}  // namespace

void CpuAttentionForward(const Attention& attention) {
  const Rows context(attention.context);
  ForEachHead(attention, [&](HeadWorker& worker) { worker.Forward(context); });
}

void CpuAttentionBackward(const Attention& attention, const at::Tensor& dcontext,
                          const at::Tensor& dqkv) {
  const Rows from(dcontext);
  const Rows to(dqkv);
  ForEachHead(attention, [&](HeadWorker& worker) { worker.Backward(from, to); });
}

}  // namespace drover
