// The GPU kernel of CrossEntropy in trainer/kernels/loss.h.
//
// One thread block handles one row of logits in three passes: for the maxima, for the sums and for
// the gradient. The first 32,768 columns of 16-bit logits (16,384 of fp32) stay in registers, so a
// vocabulary of up to that size is read only once. Later columns are loaded again in each pass.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// The scalar and per-row arguments of LogitLossKernel. Every pointer is to [rows] values.
struct LogitLossArguments {
  // The number of real columns. The matrices are padded to whole packs, and the padding is ignored.
  int classes;
  const int32_t* labels;
  float label_scale;
  float* loss;
  float* correct;

  // The remaining fields are for the KL divergence, and matter only with a teacher.
  const int32_t* counted;
  float temperature;
  float teacher_scale;
  float* divergence;
};

// Computes each row's cross entropy, whether its argmax is the label and, with kHasTeacher,
// T² KL(softmax(teacher / T) ‖ softmax(logits / T)). It overwrites `loss`, `correct` and
// `divergence` with those, and `gradient` with the gradient of
// label_scale * loss + teacher_scale * divergence. All three matrices are [rows, padded classes].
template <typename M, bool kHasTeacher>
struct LogitLossKernel {
  static constexpr int kMaxThreads = 512;
  static constexpr int kKeptPacks = 2 * M::kPacksInFlight;
  // Replaces the padding's logits. It is finite in fp16, and its softmax probability is negligible.
  static constexpr float kPaddingLogit = -60000;
  M logits, teacher, gradient;  // `gradient` may alias `logits`, or be undefined.
  LogitLossArguments arguments;

  // The part of a row that one thread handles.
  struct Row {
    int64_t index;
    int label;     // Negative if the row has no label.
    bool counted;  // Whether the KL divergence applies to this row.
    // The packs that stay in registers: the student's logits first, and the teacher's second.
    PackPair<M> kept[kKeptPacks];
  };

  // The indices of the sums that are taken along a row. s and t are the student's and the teacher's
  // logits minus their respective maxima, and T is the temperature.
  enum Sum : uint8_t {
    kExp,          // exp(s)
    kLabelLogit,   // The label's logit, and 0 for the others.
    kTies,         // 1 for each logit before the label's that equals the maximum.
    kStudentExp,   // exp(s / T)
    kTeacherExp,   // exp(t / T)
    kWeightedGap,  // exp(t / T) (t - s)
  };
  using Sums = FloatArray<kHasTeacher ? kWeightedGap + 1 : kTies + 1>;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    Row row;
    row.index = block.index();
    row.label = arguments.labels[row.index];
    row.counted = kHasTeacher && arguments.counted[row.index] != 0;
    if (row.label < 0 && !row.counted) {
      if (block.thread() == 0) Record(row, {}, {});
      ForEachThreadPack(block, gradient.width,
                        [&](int column) { gradient.Store(row.index, column, {}); });
      return;
    }
    DROVER_UNROLLED(k, kKeptPacks) {
      const int column = ColumnOf(block, k);
      row.kept[k] = column < logits.width ? Fetch(row.index, column) : PackPair<M>{};
    }
    DROVER_UNROLLED(k, kKeptPacks) HidePadding(ColumnOf(block, k), row.kept[k]);

    FloatArray<2> maxima{{-INFINITY, -INFINITY}};
    ForEachPack(block, row, [&](int /*column*/, const FloatPack& s, const FloatPack& t) {
      DROVER_EACH(i) {
        maxima[0] = std::fmax(maxima[0], s[i]);
        maxima[1] = std::fmax(maxima[1], t[i]);
      }
    });
    maxima = block.Max(maxima);
    const Sums sums = block.Sum(ThreadSums(block, row, maxima));
    if (block.thread() == 0) Record(row, maxima, sums);
    if (gradient.defined()) StoreGradient(block, row, maxima, sums);
  }

  // Returns this thread's contributions to the row's sums.
  template <typename ThreadBlock>
  DROVER_DEVICE_FN Sums ThreadSums(const ThreadBlock& block, const Row& row,
                                   FloatArray<2> maxima) const {
    const float inverse_temperature = 1 / arguments.temperature;
    Sums sums{};
    ForEachPack(block, row, [&](int column, const FloatPack& s, const FloatPack& t) {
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

  // Writes the row's loss, accuracy and divergence.
  DROVER_DEVICE_FN void Record(const Row& row, FloatArray<2> maxima, const Sums& sums) const {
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
  DROVER_DEVICE_FN void StoreGradient(const ThreadBlock& block, const Row& row,
                                      FloatArray<2> maxima, const Sums& sums) const {
    const float inverse_temperature = 1 / arguments.temperature;
    const float label_factor = arguments.label_scale / sums[kExp];
    FloatArray<2> factors{};
    if constexpr (kHasTeacher) {
      const float scale = row.counted ? arguments.teacher_scale * arguments.temperature : 0;
      factors = {{scale / sums[kStudentExp], scale / sums[kTeacherExp]}};
    }
    ForEachPack(block, row, [&](int column, const FloatPack& s, const FloatPack& t) {
      FloatPack grad{};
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

  // Calls function(column, student's logits, teacher's logits) for each pack that this thread
  // handles.
  template <typename ThreadBlock, typename Function>
  DROVER_DEVICE_FN void ForEachPack(const ThreadBlock& block, const Row& row,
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

  // Returns the first column of this thread's pack number `k`.
  template <typename ThreadBlock>
  static DROVER_DEVICE_FN int ColumnOf(const ThreadBlock& block, int k) {
    return kPackSize * (block.thread() + (k * block.threads()));
  }

  static DROVER_DEVICE_FN bool HoldsLabel(const Row& row, int column) {
    return row.label >= column && row.label < column + kPackSize;
  }

  DROVER_DEVICE_FN PackPair<M> Fetch(int64_t row, int column) const {
    return {logits.Fetch(row, column),
            kHasTeacher ? teacher.Fetch(row, column) : typename M::Pack{}};
  }

  DROVER_DEVICE_FN void FillPadding(int column, float fill, FloatPack& values) const {
    if (column + kPackSize <= arguments.classes) return;
    DROVER_EACH(i) values[i] = column + i < arguments.classes ? values[i] : fill;
  }

  // Replaces any padding in the packs at `column` with kPaddingLogit.
  DROVER_DEVICE_FN void HidePadding(int column, PackPair<M>& packs) const {
    if (column + kPackSize <= arguments.classes) return;
    const auto hide = [&](typename M::Pack& pack) {
      FloatPack values = M::Widen(pack);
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

}  // namespace drover::gpu
