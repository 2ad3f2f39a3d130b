// The bias with GELU, as activation.h describes them.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

template <typename M>
struct GeluForwardKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  bool tanh_form;
  SharedRow bias;
  M x, y;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    const Floats shift = bias.Load(strip.column);
    const auto fetch = [&](int64_t row) { return x.Fetch(row, strip.column); };
    strip.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const typename M::Pack& pack) {
      Floats values = M::Widen(pack);
      if (tanh_form) {
        DROVER_EACH(i) values[i] = GeluTanh(values[i] + shift[i]).value;
      } else {
        DROVER_EACH(i) values[i] = GeluErf(values[i] + shift[i]).value;
      }
      y.Store(row, strip.column, values);
    });
  }
};

template <typename M>
struct GeluBackwardKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  bool tanh_form;
  SharedRow bias;
  M x, gradient;
  StripSums bias_sums;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    if (strip.empty()) return;
    const Floats shift = bias.Load(strip.column);
    Floats sums{};
    const auto fetch = [&](int64_t row) {
      return PackPair<M>{x.Fetch(row, strip.column), gradient.Fetch(row, strip.column)};
    };
    strip.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const PackPair<M>& packs) {
      Floats values = M::Widen(packs.first);
      Floats grad = M::Widen(packs.second);
      const auto apply = [&](int i, ValueAndSlope result) {
        values[i] = result.value;
        grad[i] *= result.slope;
        sums[i] += grad[i];
      };
      if (tanh_form) {
        DROVER_EACH(i) apply(i, GeluTanh(values[i] + shift[i]));
      } else {
        DROVER_EACH(i) apply(i, GeluErf(values[i] + shift[i]));
      }
      x.Store(row, strip.column, values);
      gradient.Store(row, strip.column, grad);
    });
    bias_sums.Store(strip.index, strip.column, sums);
  }
};

}  // namespace drover
