// The GPU kernels of trainer/kernels/activation.h. Each thread handles one tile of a Tiles grid.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
// A tile is one thread's share of the matrix: one pack wide, and one strip of rows tall.
#pragma once

#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Computes y = GELU(x + bias). `x` and `y` are [rows, width], and `y` is overwritten.
template <typename M>
struct GeluForwardKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  bool tanh_approximation;
  BroadcastRow bias;
  M x, y;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    const FloatPack bias_pack = bias.Load(tile.column);
    const auto fetch = [&](int64_t row) { return x.Fetch(row, tile.column); };
    tile.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const typename M::Pack& pack) {
      FloatPack values = M::Widen(pack);
      if (tanh_approximation) {
        DROVER_EACH(i) values[i] = GeluTanh(values[i] + bias_pack[i]).value;
      } else {
        DROVER_EACH(i) values[i] = GeluErf(values[i] + bias_pack[i]).value;
      }
      y.Store(row, tile.column, values);
    });
  }
};

// Backward pass of y = GELU(x + bias).
//   x          [rows, width]; overwritten with y
//   gradient   [rows, width]; dL/dy on entry, overwritten with dL/dx
//   bias_sums  fp32 [strips, padded width]; overwritten with each strip's column sums of dL/dx
template <typename M>
struct GeluBackwardKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  bool tanh_approximation;
  BroadcastRow bias;
  M x, gradient;
  StripSums bias_sums;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    if (tile.empty()) return;
    const FloatPack bias_pack = bias.Load(tile.column);
    FloatPack sums{};
    const auto fetch = [&](int64_t row) {
      return PackPair<M>{x.Fetch(row, tile.column), gradient.Fetch(row, tile.column)};
    };
    tile.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const PackPair<M>& packs) {
      FloatPack values = M::Widen(packs.first);
      FloatPack grad = M::Widen(packs.second);
      const auto apply = [&](int i, ValueAndDerivative result) {
        values[i] = result.value;
        grad[i] *= result.derivative;
        sums[i] += grad[i];
      };
      if (tanh_approximation) {
        DROVER_EACH(i) apply(i, GeluTanh(values[i] + bias_pack[i]));
      } else {
        DROVER_EACH(i) apply(i, GeluErf(values[i] + bias_pack[i]));
      }
      x.Store(row, tile.column, values);
      gradient.Store(row, tile.column, grad);
    });
    bias_sums.Store(tile.strip, tile.column, sums);
  }
};

}  // namespace drover::gpu
