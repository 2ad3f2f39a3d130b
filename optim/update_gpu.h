// An update of the whole model: two launches for AdamW, and four for LAMB. All but TrustRatioKernel
// have a thread block for each chunk.
#pragma once

#include "device/matrix.h"
#include "optim/update_rule.h"

namespace drover {

// Calls function(view, column) for this thread's packs of `chunk`. view(flat) is the chunk's part
// of a flat fp32 buffer, as a matrix of one row.
template <typename ThreadBlock, typename Function>
DROVER_PORTABLE void ForOwnPacks(const ThreadBlock& block, const Chunk& chunk,
                                 const Function& function) {
  const auto any = [&](const Matrix& flat) { return flat.Slice(chunk.offset, chunk.size); };
  const auto packed = [&](const Matrix& flat) {
    return PackedMatrix<float>({static_cast<float*>(flat.data) + chunk.offset, 0, chunk.size});
  };
  if (chunk.offset % kPack == 0 && chunk.size % kPack == 0) {
    ForOwnPacks(block, chunk.size, [&](int column) { function(packed, column); });
  } else {
    ForOwnPacks(block, chunk.size, [&](int column) { function(any, column); });
  }
}

struct GradientSquaresKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  Matrix gradients;
  float* squares;  // By chunk.

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Chunk chunk = chunks[block.index()];
    Values<1> sum{};
    ForOwnPacks(block, chunk, [&](const auto& view, int column) {
      const Floats g = view(gradients).Load(0, column);
      DROVER_EACH(i) sum[0] += g[i] * g[i];
    });
    sum = block.Sum(sum);
    if (block.thread() == 0) squares[block.index()] = sum[0];
  }
};

// The weights, and their copy in the precision of GEMMs if that is not fp32.
struct WeightBuffers {
  Matrix weights, rounded;

  // w = w - rate * u, for one pack.
  template <typename View>
  DROVER_PORTABLE void Descend(const Chunk& chunk, const View& view, int column, Floats w,
                               float rate, const Floats& u) const {
    DROVER_EACH(i) w[i] -= rate * u[i];
    view(weights).Store(0, column, w);
    if (rounded.defined()) rounded.Slice(chunk.offset, chunk.size).Store(0, column, w);
  }
};

// Advances the moments, and finds each weight's direction u. AdamW descends at once. LAMB needs the
// norms of whole tensors first, so it leaves u in place of the gradient.
struct DirectionKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  UpdateRule rule;
  const float* scale;
  WeightBuffers buffers;
  Matrix gradients, first, second;
  float* squares;  // LAMB's: by chunk, of w and of u. The first is 0 where there is no trust ratio.

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const float factor = *scale;
    if (std::isnan(factor)) return;
    const Chunk chunk = chunks[block.index()];
    const float decay = chunk.decayed ? rule.decay : 0;
    Values<2> sums{};
    ForOwnPacks(block, chunk, [&](const auto& view, int column) {
      const Floats w = view(buffers.weights).Load(0, column);
      Floats u = view(gradients).Load(0, column);
      Floats m = view(first).Load(0, column);
      Floats v = view(second).Load(0, column);
      DROVER_EACH(i) {
        u[i] = rule.Direction(factor * u[i], m[i], v[i]) + (decay * w[i]);
        sums[0] += w[i] * w[i];
        sums[1] += view(gradients).Has(column + i) ? u[i] * u[i] : 0;
      }
      view(first).Store(0, column, m);
      view(second).Store(0, column, v);
      if (rule.layerwise) {
        view(gradients).Store(0, column, u);
      } else {
        buffers.Descend(chunk, view, column, w, rule.learning_rate, u);
      }
    });
    if (!rule.layerwise) return;
    sums = block.Sum(sums);
    if (block.thread() > 0) return;
    squares[2 * block.index()] = chunk.decayed ? sums[0] : 0;
    squares[(2 * block.index()) + 1] = sums[1];
  }
};

// A thread block for each tensor.
struct TrustRatioKernel {
  static constexpr int kMaxThreads = 256;
  const int32_t* first_chunks;  // By tensor, and then the number of chunks.
  const float* squares;
  float* ratios;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    Values<2> sums{};
    const int end = first_chunks[block.index() + 1];
    for (int i = first_chunks[block.index()] + block.thread(); i < end; i += block.threads()) {
      sums[0] += squares[2 * i];
      sums[1] += squares[(2 * i) + 1];
    }
    sums = block.Sum(sums);
    if (block.thread() == 0) ratios[block.index()] = TrustRatio(sums[0], sums[1]);
  }
};

struct DescendKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  float learning_rate;
  const float* scale;
  const float* ratios;
  Matrix directions;
  WeightBuffers buffers;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    if (std::isnan(*scale)) return;
    const Chunk chunk = chunks[block.index()];
    const float rate = learning_rate * ratios[chunk.tensor];
    ForOwnPacks(block, chunk, [&](const auto& view, int column) {
      buffers.Descend(chunk, view, column, view(buffers.weights).Load(0, column), rate,
                      view(directions).Load(0, column));
    });
  }
};

}  // namespace drover
