// Dropout, the residual and LayerNorm, as norm.h describes them. A thread block has a thread for
// each pack of a row, so the row stays in registers and every element is read once.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

inline constexpr int kMaxNormThreads = 512;

struct alignas(8) RowStatistics {
  float mean;
  float factor;  // The reciprocal of the deviation.
};

// A thread block for each row.
template <typename M>
struct NormForwardKernel {
  static constexpr int kMaxThreads = kMaxNormThreads;
  DropoutMask mask;
  M x, residual, y;
  SharedRow gain, bias;
  float epsilon;
  RowStatistics* statistics;  // By row.

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const int64_t row = block.index();
    const int column = kPack * block.thread();
    const bool has_pack = column < x.width;
    const Floats values = has_pack ? AddResidual(row, column) : Floats{};
    const float share = 1.0F / static_cast<float>(x.width);

    Values<1> sum{};
    DROVER_EACH(i) sum[0] += values[i];
    const float mean = block.Sum(sum)[0] * share;
    Values<1> squares{};
    DROVER_EACH(i) {
      if (has_pack && x.Has(column + i)) squares[0] += (values[i] - mean) * (values[i] - mean);
    }
    const float factor = 1.0F / std::sqrt((block.Sum(squares)[0] * share) + epsilon);
    if (block.thread() == 0) statistics[row] = {mean, factor};
    if (!has_pack) return;

    const Floats gains = gain.Load(column);
    Floats results = bias.Load(column);
    DROVER_EACH(i) results[i] += (values[i] - mean) * factor * gains[i];
    y.Store(row, column, results);
  }

  // Returns the pack of x as the backward pass will read it.
  DROVER_PORTABLE Floats AddResidual(int64_t row, int column) const {
    if (!residual.defined()) return x.Load(row, column);
    const PackPair<M> packs{x.Fetch(row, column), residual.Fetch(row, column)};
    Floats values = M::Widen(packs.first);
    const Floats addend = M::Widen(packs.second);
    Drop(mask, row, column, values);
    DROVER_EACH(i) values[i] += addend[i];
    x.Store(row, column, values);
    return x.Round(values);
  }
};

// A thread block for each strip of `height` rows. It sums along each row over the block, and down
// the columns in each thread. It fetches its next rows while it works on the last.
template <typename M>
struct NormBackwardKernel {
  static constexpr int kMaxThreads = kMaxNormThreads;
  static constexpr int kRows = M::kPacksInFlight / 2;
  int64_t rows;
  int64_t height;
  const RowStatistics* statistics;
  bool sets_x;      // To the gradient from before the dropout.
  bool sums_input;  // Down the columns of that gradient.
  DropoutMask mask;
  M x, gradient;
  SharedRow gain;
  StripSums strip_sums;  // For the gain, the bias, and the input if `sums_input`.

  struct FetchedRows {
    PackPair<M> packs[kRows];  // Of x and of the gradient.
    RowStatistics statistics[kRows];
  };

  struct ColumnSums {
    Floats gain, bias, input;
  };

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const int64_t begin = block.index() * height;
    const int64_t end = begin + height < rows ? begin + height : rows;
    const int column = kPack * block.thread();
    const bool has_pack = column < x.width;
    const int64_t own_end = has_pack ? end : begin;  // A thread without a pack adds only zeros.
    const Floats gains = has_pack ? gain.Load(column) : Floats{};
    ColumnSums sums{};

    FetchedRows next = Fetch(begin, own_end, column);
    for (int64_t row = begin; row < end; row += kRows) {
      const FetchedRows now = next;
      next = Fetch(row + kRows, own_end, column);
      // For each row: the gradient times the gain, and that times the standardised x.
      Values<2 * kRows> along{};
      DROVER_UNROLLED(k, kRows) {
        const Floats standard = Standardise(now, k);
        const Floats grad = M::Widen(now.packs[k].second);
        DROVER_EACH(i) {
          sums.gain[i] += grad[i] * standard[i];
          sums.bias[i] += grad[i];
          along[2 * k] += grad[i] * gains[i];
          along[(2 * k) + 1] += grad[i] * gains[i] * standard[i];
        }
      }
      along = block.Sum(along);
      DROVER_UNROLLED(k, kRows) {
        if (row + k >= own_end) continue;
        Floats grad = InputGradient(now, k, gains, along[2 * k], along[(2 * k) + 1]);
        gradient.Store(row + k, column, grad);
        Drop(mask, row + k, column, grad);
        if (sets_x) x.Store(row + k, column, grad);
        DROVER_EACH(i) sums.input[i] += grad[i];
      }
    }

    if (!has_pack) return;
    const int padded = (x.width + kPack - 1) / kPack * kPack;
    strip_sums.Store(block.index(), column, sums.gain);
    strip_sums.Store(block.index(), padded + column, sums.bias);
    if (sums_input) strip_sums.Store(block.index(), (2 * padded) + column, sums.input);
  }

  // Rows from `end` on are zeros.
  DROVER_PORTABLE FetchedRows Fetch(int64_t row, int64_t end, int column) const {
    FetchedRows fetched{};
    DROVER_UNROLLED(k, kRows) {
      if (row + k >= end) continue;
      fetched.packs[k] = {x.Fetch(row + k, column), gradient.Fetch(row + k, column)};
      fetched.statistics[k] = statistics[row + k];
    }
    return fetched;
  }

  static DROVER_PORTABLE Floats Standardise(const FetchedRows& fetched, int k) {
    Floats values = M::Widen(fetched.packs[k].first);
    DROVER_EACH(i)
    values[i] = (values[i] - fetched.statistics[k].mean) * fetched.statistics[k].factor;
    return values;
  }

  // `sum` and `projection` are the two sums along row `k`.
  DROVER_PORTABLE Floats InputGradient(const FetchedRows& fetched, int k, const Floats& gains,
                                       float sum, float projection) const {
    const float share = 1.0F / static_cast<float>(x.width);
    const Floats standard = Standardise(fetched, k);
    Floats grad = M::Widen(fetched.packs[k].second);
    DROVER_EACH(i) {
      grad[i] = fetched.statistics[k].factor *
                ((grad[i] * gains[i]) - (sum * share) - (standard[i] * (projection * share)));
    }
    return grad;
  }
};

}  // namespace drover
