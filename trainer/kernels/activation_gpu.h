// The bias with GELU, as activation.h describes them.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

struct GeluForwardKernel {
  static constexpr int kMostLanes = Tiles::kLanes;
  Tiles tiles;
  bool tanh_form;
  Matrix bias, x, y;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Tiles::Strip strip = tiles.Own(team);
    const Floats shift = bias.Load(0, strip.column);
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      Floats values = x.Load(row, strip.column);
      if (tanh_form) {
        DROVER_EACH(i) values[i] = GeluTanh(values[i] + shift[i]).value;
      } else {
        DROVER_EACH(i) values[i] = GeluErf(values[i] + shift[i]).value;
      }
      y.Store(row, strip.column, values);
    }
  }
};

struct GeluBackwardKernel {
  static constexpr int kMostLanes = Tiles::kLanes;
  Tiles tiles;
  bool tanh_form;
  Matrix bias, x, gradient, dbias;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Tiles::Strip strip = tiles.Own(team);
    const Floats shift = bias.Load(0, strip.column);
    Floats sums{};
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      Floats values = x.Load(row, strip.column);
      Floats slopes = gradient.Load(row, strip.column);
      const auto apply = [&](int i, ValueAndSlope result) {
        values[i] = result.value;
        slopes[i] *= result.slope;
        sums[i] += slopes[i];
      };
      if (tanh_form) {
        DROVER_EACH(i) apply(i, GeluTanh(values[i] + shift[i]));
      } else {
        DROVER_EACH(i) apply(i, GeluErf(values[i] + shift[i]));
      }
      x.Store(row, strip.column, values);
      gradient.Store(row, strip.column, slopes);
    }
    AddStripSums(team, strip, sums, dbias);
  }
};

}  // namespace drover
