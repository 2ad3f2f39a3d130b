// The GPU kernels of trainer/kernels/norm.h: dropout, the residual addition and LayerNorm. A thread
// block has one thread for each pack of a row, so the row stays in registers and every element is
// loaded only once.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include "trainer/kernels/dropout_gpu.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

inline constexpr int kMaxNormThreads = 512;

// What the forward kernel saves about one row for the backward kernel.
struct alignas(8) RowStatistics {
  float mean;
  float rstd;  // The reciprocal standard deviation, 1 / sqrt(variance + epsilon).
};

// Computes x = Dropout(x) + residual if `residual` is defined, and then y = LayerNorm(x), with one
// thread block per row. The matrices are [rows, width].
template <typename M>
struct NormForwardKernel {
  static constexpr int kMaxThreads = kMaxNormThreads;
  DropoutMask mask;
  M x, residual, y;
  BroadcastRow gain, bias;
  float epsilon;
  RowStatistics* statistics;  // [rows], overwritten.

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const int64_t row = block.index();
    const int column = kPackSize * block.thread();
    const bool has_pack = column < x.width;
    const FloatPack values = has_pack ? AddResidual(row, column) : FloatPack{};
    const float inverse_width = 1.0F / static_cast<float>(x.width);

    FloatArray<1> sum{};
    DROVER_EACH(i) sum[0] += values[i];
    const float mean = block.Sum(sum)[0] * inverse_width;
    FloatArray<1> squares{};
    DROVER_EACH(i) {
      if (has_pack && x.HasColumn(column + i)) {
        squares[0] += (values[i] - mean) * (values[i] - mean);
      }
    }
    const float rstd = 1.0F / std::sqrt((block.Sum(squares)[0] * inverse_width) + epsilon);
    if (block.thread() == 0) statistics[row] = {mean, rstd};
    if (!has_pack) return;

    const FloatPack gains = gain.Load(column);
    FloatPack results = bias.Load(column);
    DROVER_EACH(i) results[i] += (values[i] - mean) * rstd * gains[i];
    y.Store(row, column, results);
  }

  // Applies the dropout and the residual addition to one pack of `x`, and stores the sum. Returns
  // the sum rounded to the dtype of `x`, which is the value that the backward pass will load.
  DROVER_DEVICE_FN FloatPack AddResidual(int64_t row, int column) const {
    if (!residual.defined()) return x.Load(row, column);
    const PackPair<M> packs{x.Fetch(row, column), residual.Fetch(row, column)};
    FloatPack values = M::Widen(packs.first);
    const FloatPack addend = M::Widen(packs.second);
    Drop(mask, row, column, values);
    DROVER_EACH(i) values[i] += addend[i];
    x.Store(row, column, values);
    return x.Round(values);
  }
};

// LayerNorm's backward pass, with one thread block for each strip of `height` rows. Sums along a
// row are block-wide reductions, and sums down a column stay in one thread's registers. Each thread
// prefetches its next kRows rows while it computes the current ones.
//   x           [rows, width]; LayerNorm's input
//   gradient    [rows, width]; dL/dy on entry, overwritten with dL/dx
//   strip_sums  [strips, (2 or 3) * padded width]; overwritten with each strip's part of the
//               gradients of the gain, of the bias and, if `sums_input`, of the input's bias
template <typename M>
struct NormBackwardKernel {
  static constexpr int kMaxThreads = kMaxNormThreads;
  static constexpr int kRows = M::kPacksInFlight / 2;
  int64_t rows;
  int64_t height;
  const RowStatistics* statistics;
  bool sets_x;      // Whether to overwrite `x` with the gradient of the dropout's input.
  bool sums_input;  // Whether to store the column sums of the gradient of the dropout's input.
  DropoutMask mask;
  M x, gradient;
  BroadcastRow gain;
  StripSums strip_sums;

  struct FetchedRows {
    // Of each pair, the first is from `x` and the second from `gradient`.
    PackPair<M> packs[kRows];
    RowStatistics statistics[kRows];
  };

  struct ThreadColumnSums {
    FloatPack gain, bias, input;
  };

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const int64_t begin = block.index() * height;
    const int64_t end = begin + height < rows ? begin + height : rows;
    const int column = kPackSize * block.thread();
    const bool has_pack = column < x.width;
    // A thread beyond the row's width must still join the reductions, to which it adds zeros.
    const int64_t thread_end = has_pack ? end : begin;
    const FloatPack gains = has_pack ? gain.Load(column) : FloatPack{};
    ThreadColumnSums sums{};

    FetchedRows next = Fetch(begin, thread_end, column);
    for (int64_t row = begin; row < end; row += kRows) {
      const FetchedRows now = next;
      next = Fetch(row + kRows, thread_end, column);
      // Two sums for each row: that of grad * gain, and that of grad * gain * x_hat, where x_hat is
      // the normalized input.
      FloatArray<2 * kRows> row_sums{};
      DROVER_UNROLLED(k, kRows) {
        const FloatPack x_hat = Normalize(now, k);
        const FloatPack grad = M::Widen(now.packs[k].second);
        DROVER_EACH(i) {
          sums.gain[i] += grad[i] * x_hat[i];
          sums.bias[i] += grad[i];
          row_sums[2 * k] += grad[i] * gains[i];
          row_sums[(2 * k) + 1] += grad[i] * gains[i] * x_hat[i];
        }
      }
      row_sums = block.Sum(row_sums);
      DROVER_UNROLLED(k, kRows) {
        if (row + k >= thread_end) continue;
        FloatPack grad = InputGradient(now, k, gains, row_sums[2 * k], row_sums[(2 * k) + 1]);
        gradient.Store(row + k, column, grad);
        Drop(mask, row + k, column, grad);
        if (sets_x) x.Store(row + k, column, grad);
        DROVER_EACH(i) sums.input[i] += grad[i];
      }
    }

    if (!has_pack) return;
    const int padded = (x.width + kPackSize - 1) / kPackSize * kPackSize;
    strip_sums.Store(block.index(), column, sums.gain);
    strip_sums.Store(block.index(), padded + column, sums.bias);
    if (sums_input) strip_sums.Store(block.index(), (2 * padded) + column, sums.input);
  }

  // Issues the loads for kRows rows from `row` on. Rows at or past `end` are zeros.
  DROVER_DEVICE_FN FetchedRows Fetch(int64_t row, int64_t end, int column) const {
    FetchedRows fetched{};
    DROVER_UNROLLED(k, kRows) {
      if (row + k >= end) continue;
      fetched.packs[k] = {x.Fetch(row + k, column), gradient.Fetch(row + k, column)};
      fetched.statistics[k] = statistics[row + k];
    }
    return fetched;
  }

  static DROVER_DEVICE_FN FloatPack Normalize(const FetchedRows& fetched, int k) {
    FloatPack values = M::Widen(fetched.packs[k].first);
    DROVER_EACH(i) {
      values[i] = (values[i] - fetched.statistics[k].mean) * fetched.statistics[k].rstd;
    }
    return values;
  }

  // Returns dL/dx for this thread's pack of fetched row `k`. `sum` and `projection` are that row's
  // sums of grad * gain and of grad * gain * x_hat.
  DROVER_DEVICE_FN FloatPack InputGradient(const FetchedRows& fetched, int k,
                                           const FloatPack& gains, float sum,
                                           float projection) const {
    const float inverse_width = 1.0F / static_cast<float>(x.width);
    const FloatPack x_hat = Normalize(fetched, k);
    FloatPack grad = M::Widen(fetched.packs[k].second);
    DROVER_EACH(i) {
      grad[i] = fetched.statistics[k].rstd * ((grad[i] * gains[i]) - (sum * inverse_width) -
                                              (x_hat[i] * (projection * inverse_width)));
    }
    return grad;
  }
};

}  // namespace drover::gpu
