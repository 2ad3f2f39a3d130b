// Cross entropy and, with a teacher, KL divergence, with their gradient, as loss.h describes them.
//
// A thread block takes a row of logits, and passes over it three times: for the maxima, the sums
// and the gradient. Its first 32,768 columns of 16 bits stay in registers, so a vocabulary of up to
// that size is read once. Further columns are read in each pass.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

struct LogitLossArguments {
  int classes;  // The matrices are padded to whole packs, whose other columns are ignored.
  const int32_t* labels;
  float label_scale;
  float* loss;
  float* correct;

  // With a teacher.
  const int32_t* counted;
  float temperature;
  float teacher_scale;
  float* divergence;
};

template <typename M, bool kHasTeacher>
struct LogitLossKernel {
  static constexpr int kMaxThreads = 512;
  static constexpr int kKeptPacks = 2 * M::kPacksInFlight;
  static constexpr float kPaddingLogit = -60000;  // Finite in fp16, and nothing after a softmax.
  M logits, teacher, gradient;                    // `gradient` may be `logits`, or undefined.
  LogitLossArguments arguments;

  // This thread's part of a row. In each pair, the first is the student's.
  struct Row {
    int64_t index;
    int label;     // Negative for none.
    bool counted;  // By the KL divergence.
    PackPair<M> kept[kKeptPacks];
  };

  // Sums along a row. s and t are the student's and the teacher's logits less their maxima, and T
  // is the temperature.
  enum Sum : uint8_t {
    kExp,          // exp(s)
    kLabelLogit,   // The label's logit, and 0 for the others.
    kTies,         // 1 for each logit before the label's that equals the maximum.
    kStudentExp,   // exp(s / T)
    kTeacherExp,   // exp(t / T)
    kWeightedGap,  // exp(t / T) (t - s)
  };
  using Sums = Values<kHasTeacher ? kWeightedGap + 1 : kTies + 1>;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    Row row;
    row.index = block.index();
    row.label = arguments.labels[row.index];
    row.counted = kHasTeacher && arguments.counted[row.index] != 0;
    if (row.label < 0 && !row.counted) {
      if (block.thread() == 0) Record(row, {}, {});
      ForOwnPacks(block, gradient.width,
                  [&](int column) { gradient.Store(row.index, column, {}); });
      return;
    }
    DROVER_UNROLLED(k, kKeptPacks) {
      const int column = ColumnOf(block, k);
      row.kept[k] = column < logits.width ? Fetch(row.index, column) : PackPair<M>{};
    }
    DROVER_UNROLLED(k, kKeptPacks) HidePadding(ColumnOf(block, k), row.kept[k]);

    Values<2> maxima{{-INFINITY, -INFINITY}};
    ForOwn(block, row, [&](int /*column*/, const Floats& s, const Floats& t) {
      DROVER_EACH(i) {
        maxima[0] = std::fmax(maxima[0], s[i]);
        maxima[1] = std::fmax(maxima[1], t[i]);
      }
    });
    maxima = block.Max(maxima);
    const Sums sums = block.Sum(OwnSums(block, row, maxima));
    if (block.thread() == 0) Record(row, maxima, sums);
    if (gradient.defined()) StoreGradient(block, row, maxima, sums);
  }

  template <typename ThreadBlock>
  DROVER_PORTABLE Sums OwnSums(const ThreadBlock& block, const Row& row, Values<2> maxima) const {
    const float inverse_temperature = 1 / arguments.temperature;
    Sums sums{};
    ForOwn(block, row, [&](int column, const Floats& s, const Floats& t) {
      if (row.label >= 0) {
        DROVER_EACH(i) {
          sums[kExp] += Exp(s[i] - maxima[0]);
          sums[kTies] += s[i] == maxima[0] && i < row.label - column ? 1 : 0;
        }
      }
      if (HoldsLabel(row, column)) {
        DROVER_EACH(i) sums[kLabelLogit] += column + i == row.label ? s[i] : 0;
      }
      if constexpr (kHasTeacher) {
        DROVER_EACH(i) {
          const float weight = Exp((t[i] - maxima[1]) * inverse_temperature);
          sums[kStudentExp] += Exp((s[i] - maxima[0]) * inverse_temperature);
          sums[kTeacherExp] += weight;
          sums[kWeightedGap] += weight * ((t[i] - maxima[1]) - (s[i] - maxima[0]));
        }
      }
    });
    return sums;
  }

  DROVER_PORTABLE void Record(const Row& row, Values<2> maxima, const Sums& sums) const {
    const bool labelled = row.label >= 0;
    const float gap = maxima[0] - sums[kLabelLogit];
    arguments.loss[row.index] = labelled ? std::log(sums[kExp]) + gap : 0;
    arguments.correct[row.index] = labelled && gap == 0 && sums[kTies] == 0 ? 1 : 0;
    if constexpr (kHasTeacher) {
      arguments.divergence[row.index] = row.counted
                                            ? KlFromSums(sums[kStudentExp], sums[kTeacherExp],
                                                         sums[kWeightedGap], arguments.temperature)
                                            : 0;
    }
  }

  template <typename ThreadBlock>
  DROVER_PORTABLE void StoreGradient(const ThreadBlock& block, const Row& row, Values<2> maxima,
                                     const Sums& sums) const {
    const float inverse_temperature = 1 / arguments.temperature;
    const float label_factor = arguments.label_scale / sums[kExp];
    Values<2> factors{};
    if constexpr (kHasTeacher) {
      const float scale = row.counted ? arguments.teacher_scale * arguments.temperature : 0;
      factors = {{scale / sums[kStudentExp], scale / sums[kTeacherExp]}};
    }
    ForOwn(block, row, [&](int column, const Floats& s, const Floats& t) {
      Floats grad{};
      if (row.label >= 0) {
        DROVER_EACH(i) grad[i] = Exp(s[i] - maxima[0]) * label_factor;
      }
      if (HoldsLabel(row, column)) {
        DROVER_EACH(i) grad[i] -= column + i == row.label ? arguments.label_scale : 0;
      }
      if constexpr (kHasTeacher) {
        DROVER_EACH(i) {
          grad[i] += (Exp((s[i] - maxima[0]) * inverse_temperature) * factors[0]) -
                     (Exp((t[i] - maxima[1]) * inverse_temperature) * factors[1]);
        }
      }
      FillPadding(column, 0, grad);
      gradient.Store(row.index, column, grad);
    });
  }

  // Calls function(column, student's logits, teacher's logits) for this thread's packs.
  template <typename ThreadBlock, typename Function>
  DROVER_PORTABLE void ForOwn(const ThreadBlock& block, const Row& row,
                              const Function& function) const {
    DROVER_UNROLLED(k, kKeptPacks) {
      const int column = ColumnOf(block, k);
      if (column >= logits.width) continue;
      function(column, M::Widen(row.kept[k].first), M::Widen(row.kept[k].second));
    }
    for (int k = kKeptPacks; ColumnOf(block, k) < logits.width; ++k) {
      const int column = ColumnOf(block, k);
      PackPair<M> packs = Fetch(row.index, column);
      HidePadding(column, packs);
      function(column, M::Widen(packs.first), M::Widen(packs.second));
    }
  }

  template <typename ThreadBlock>
  static DROVER_PORTABLE int ColumnOf(const ThreadBlock& block, int k) {
    return kPack * (block.thread() + (k * block.threads()));
  }

  static DROVER_PORTABLE bool HoldsLabel(const Row& row, int column) {
    return row.label >= column && row.label < column + kPack;
  }

  DROVER_PORTABLE PackPair<M> Fetch(int64_t row, int column) const {
    return {logits.Fetch(row, column),
            kHasTeacher ? teacher.Fetch(row, column) : typename M::Pack{}};
  }

  DROVER_PORTABLE void FillPadding(int column, float fill, Floats& values) const {
    if (column + kPack <= arguments.classes) return;
    DROVER_EACH(i) values[i] = column + i < arguments.classes ? values[i] : fill;
  }

  DROVER_PORTABLE void HidePadding(int column, PackPair<M>& packs) const {
    if (column + kPack <= arguments.classes) return;
    const auto hide = [&](typename M::Pack& pack) {
      Floats values = M::Widen(pack);
      FillPadding(column, kPaddingLogit, values);
      pack = M::Narrow(values);
    };
    hide(packs.first);
    if (kHasTeacher) hide(packs.second);
  }
};

template <typename M>
using CrossEntropyKernel = LogitLossKernel<M, false>;
template <typename M>
using DistillationKernel = LogitLossKernel<M, true>;

}  // namespace drover
