// The GPU kernels of an optimizer step over the whole model, whose formulas are in
// optim/update_rule.h. AdamW launches the first two kernels, LAMB all four, and Muon all but
// TrustRatioKernel. The weights, gradients and moments are flat buffers, viewed as matrices of one
// row. Every kernel but TrustRatioKernel has one thread block for each chunk.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include "device/matrix.h"
#include "optim/update_rule.h"

namespace drover::gpu {

// Calls function(view, column) for each pack of `chunk` that this thread handles. view(buffer)
// returns the chunk's part of a flat fp32 buffer as a matrix of one row, which is a PackedMatrix if
// the chunk is aligned.
template <typename ThreadBlock, typename Function>
DROVER_DEVICE_FN void ForEachThreadPack(const ThreadBlock& block, const Chunk& chunk,
                                        const Function& function) {
  const auto any = [&](const Matrix& flat) { return flat.Slice(chunk.offset, chunk.size); };
  const auto packed = [&](const Matrix& flat) {
    return PackedMatrix<float>({static_cast<float*>(flat.data) + chunk.offset, 0, chunk.size});
  };
  if (chunk.offset % kPackSize == 0 && chunk.size % kPackSize == 0) {
    ForEachThreadPack(block, chunk.size, [&](int column) { function(packed, column); });
  } else {
    ForEachThreadPack(block, chunk.size, [&](int column) { function(any, column); });
  }
}

// Sums the squares of each chunk's gradients, for the global gradient norm.
struct GradientSquaresKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  Matrix gradients;
  float* squares;  // [chunks], overwritten.

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Chunk chunk = chunks[block.index()];
    FloatArray<1> sum{};
    ForEachThreadPack(block, chunk, [&](const auto& view, int column) {
      const FloatPack g = view(gradients).Load(0, column);
      DROVER_EACH(i) sum[0] += g[i] * g[i];
    });
    sum = block.Sum(sum);
    if (block.thread() == 0) squares[block.index()] = sum[0];
  }
};

// The fp32 master weights and the 16-bit compute weights. The latter are undefined in an fp32
// model.
struct WeightBuffers {
  Matrix weights, compute_weights;

  // Stores w - rate * u into one pack of both buffers.
  template <typename View>
  DROVER_DEVICE_FN void ApplyUpdate(const Chunk& chunk, const View& view, int column, FloatPack w,
                                    float rate, const FloatPack& u) const {
    DROVER_EACH(i) w[i] -= rate * u[i];
    view(weights).Store(0, column, w);
    if (compute_weights.defined())
      compute_weights.Slice(chunk.offset, chunk.size).Store(0, column, w);
  }
};

// Updates the moments `first` and `second` in place, and computes each weight's update direction u.
// AdamW applies u to the weights at once. LAMB first needs the norms of whole tensors, so it
// overwrites `gradients` with u. A Muon matrix gets only its weight decay, and its Nesterov
// momentum in `gradients`. The kernel does nothing if *scale, the gradients' factor, is NaN.
struct DirectionKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  UpdateRule rule;
  const float* scale;
  WeightBuffers buffers;
  Matrix gradients, first, second;
  // [chunks, 2], overwritten for LAMB only: the sums of w^2 and of u^2. The first is set to 0 for a
  // tensor without weight decay, which makes its trust ratio 1.
  float* squares;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const float factor = *scale;
    if (std::isnan(factor)) return;
    const Chunk chunk = chunks[block.index()];
    if (rule.use_muon && chunk.is_muon_matrix) {
      FindMomentum(block, chunk, factor);
      return;
    }
    const float decay = chunk.decayed ? rule.decay : 0;
    FloatArray<2> sums{};
    ForEachThreadPack(block, chunk, [&](const auto& view, int column) {
      const FloatPack w = view(buffers.weights).Load(0, column);
      FloatPack u = view(gradients).Load(0, column);
      FloatPack m = view(first).Load(0, column);
      FloatPack v = view(second).Load(0, column);
      DROVER_EACH(i) {
        u[i] = rule.Direction(factor * u[i], m[i], v[i]) + (decay * w[i]);
        sums[0] += w[i] * w[i];
        sums[1] += view(gradients).HasColumn(column + i) ? u[i] * u[i] : 0;
      }
      view(first).Store(0, column, m);
      view(second).Store(0, column, v);
      if (rule.use_trust_ratio) {
        view(gradients).Store(0, column, u);
      } else {
        buffers.ApplyUpdate(chunk, view, column, w, rule.learning_rate, u);
      }
    });
    if (!rule.use_trust_ratio) return;
    sums = block.Sum(sums);
    if (block.thread() > 0) return;
    squares[2 * block.index()] = chunk.decayed ? sums[0] : 0;
    squares[(2 * block.index()) + 1] = sums[1];
  }

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void FindMomentum(const ThreadBlock& block, const Chunk& chunk,
                                     float factor) const {
    ForEachThreadPack(block, chunk, [&](const auto& view, int column) {
      FloatPack w = view(buffers.weights).Load(0, column);
      FloatPack u = view(gradients).Load(0, column);
      FloatPack m = view(first).Load(0, column);
      DROVER_EACH(i) {
        u[i] = rule.NesterovMomentum(factor * u[i], m[i]);
        w[i] -= rule.learning_rate * rule.decay * w[i];
      }
      view(buffers.weights).Store(0, column, w);
      view(gradients).Store(0, column, u);
      view(first).Store(0, column, m);
    });
  }
};

// Computes LAMB's trust ratios from the sums of DirectionKernel, with one thread block per tensor.
struct TrustRatioKernel {
  static constexpr int kMaxThreads = 256;
  // [tensors + 1]: the index of each tensor's first chunk, and then the number of chunks.
  const int32_t* first_chunks;
  // [chunks, 2]: the sums of w^2 and of u^2.
  const float* squares;
  // [tensors], overwritten.
  float* ratios;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    FloatArray<2> sums{};
    const int end = first_chunks[block.index() + 1];
    for (int i = first_chunks[block.index()] + block.thread(); i < end; i += block.threads()) {
      sums[0] += squares[2 * i];
      sums[1] += squares[(2 * i) + 1];
    }
    sums = block.Sum(sums);
    if (block.thread() == 0) ratios[block.index()] = TrustRatio(sums[0], sums[1]);
  }
};

// The last step of LAMB: w -= learning_rate * ratios[tensor] * directions, in the master and the
// compute weights. Without `ratios` it is the last step of Muon, and changes only Muon matrices.
// The kernel does nothing if *scale is NaN.
struct ApplyUpdateKernel {
  static constexpr int kMaxThreads = 256;
  const Chunk* chunks;
  float learning_rate;
  const float* scale;
  const float* ratios;
  Matrix directions;
  WeightBuffers buffers;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    if (std::isnan(*scale)) return;
    const Chunk chunk = chunks[block.index()];
    if (ratios == nullptr && !chunk.is_muon_matrix) return;
    const float rate = learning_rate * (ratios == nullptr ? 1 : ratios[chunk.tensor]);
    ForEachThreadPack(block, chunk, [&](const auto& view, int column) {
      buffers.ApplyUpdate(chunk, view, column, view(buffers.weights).Load(0, column), rate,
                          view(directions).Load(0, column));
    });
  }
};

}  // namespace drover::gpu
