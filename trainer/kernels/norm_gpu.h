// Dropout, the residual and LayerNorm, as norm.h describes them. A team reads its row more than
// once, but only the first time from beyond the cache.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

struct RowStatistics {
  float mean;
  float factor;  // The reciprocal of the deviation.
  // Of the gradient times the gain: its mean, and its mean product with the standardised row.
  float gradient_mean;
  float gradient_slope;
};

// `sum` is that of this lane's packs.
template <typename Team>
DROVER_PORTABLE RowStatistics MeasureRow(const Team& team, const Matrix& x, float sum,
                                         float epsilon) {
  const auto width = static_cast<float>(x.width);
  const float mean = team.Sum(sum) / width;
  float squares = 0;
  x.ForOwnPacks(team, [&](int column) {
    const Floats values = x.Load(team.index(), column, /*fill=*/mean);
    DROVER_EACH(i) squares += (values[i] - mean) * (values[i] - mean);
  });
  return {mean, 1.0F / std::sqrt((team.Sum(squares) / width) + epsilon), 0, 0};
}

struct NormForwardKernel {
  static constexpr int kMostLanes = 256;
  DropoutMask mask;
  Matrix x, residual, gain, bias, y;
  float epsilon;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const int64_t row = team.index();
    float sum = 0;
    x.ForOwnPacks(team, [&](int column) {
      Floats values = x.Load(row, column);
      if (residual.defined()) {
        const Floats addend = residual.Load(row, column);
        Drop(mask, row, column, values);
        DROVER_EACH(i) values[i] += addend[i];
        x.Store(row, column, values);
      }
      DROVER_EACH(i) sum += values[i];
    });
    const RowStatistics statistics = MeasureRow(team, x, sum, epsilon);
    x.ForOwnPacks(team, [&](int column) {
      Floats values = x.Load(row, column);
      const Floats gains = gain.Load(0, column);
      const Floats biases = bias.Load(0, column);
      DROVER_EACH(i)
      values[i] = ((values[i] - statistics.mean) * statistics.factor * gains[i]) + biases[i];
      y.Store(row, column, values);
    });
  }
};

// The backward pass needs sums along both rows and columns. This takes the first.
struct NormStatisticsKernel {
  static constexpr int kMostLanes = 256;
  Matrix x, gradient, gain;
  float epsilon;
  RowStatistics* rows;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    float sum = 0;
    x.ForOwnPacks(team, [&](int column) {
      const Floats values = x.Load(team.index(), column);
      DROVER_EACH(i) sum += values[i];
    });
    RowStatistics row = MeasureRow(team, x, sum, epsilon);
    x.ForOwnPacks(team, [&](int column) {
      const Floats values = x.Load(team.index(), column);
      const Floats slopes = gradient.Load(team.index(), column);
      const Floats gains = gain.Load(0, column);
      DROVER_EACH(i) {
        row.gradient_mean += slopes[i] * gains[i];
        row.gradient_slope += slopes[i] * gains[i] * (values[i] - row.mean) * row.factor;
      }
    });
    row.gradient_mean = team.Sum(row.gradient_mean) / static_cast<float>(x.width);
    row.gradient_slope = team.Sum(row.gradient_slope) / static_cast<float>(x.width);
    if (team.lane() == 0) rows[team.index()] = row;
  }
};

struct NormBackwardKernel {
  static constexpr int kMostLanes = Tiles::kLanes;
  Tiles tiles;
  const RowStatistics* rows;
  bool sets_x;
  DropoutMask mask;
  Matrix x, gradient, gain, dgain, dbias;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Tiles::Strip strip = tiles.Own(team);
    const Floats gains = gain.Load(0, strip.column);
    Floats gain_sums{};
    Floats bias_sums{};
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      const auto [mean, factor, gradient_mean, gradient_slope] = rows[row];
      const Floats values = x.Load(row, strip.column);
      Floats slopes = gradient.Load(row, strip.column);
      DROVER_EACH(i) {
        const float standard = (values[i] - mean) * factor;
        gain_sums[i] += slopes[i] * standard;
        bias_sums[i] += slopes[i];
        slopes[i] = factor * ((slopes[i] * gains[i]) - gradient_mean - (standard * gradient_slope));
      }
      gradient.Store(row, strip.column, slopes);
      if (!sets_x) continue;
      Drop(mask, row, strip.column, slopes);
      x.Store(row, strip.column, slopes);
    }
    AddStripSums(team, strip, gain_sums, dgain);
    AddStripSums(team, strip, bias_sums, dbias);
  }
};

}  // namespace drover
