// An update of the whole model in four launches. All but the third have a team for each chunk.
#pragma once

#include "optim/grid/matrix.h"
#include "optim/update_rule.h"

namespace drover {

struct GradientSquaresKernel {
  static constexpr int kMostLanes = 256;
  const Chunk* chunks;
  Matrix gradients;
  float* squares;  // By chunk.

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Matrix own = gradients.Slice(chunks[team.index()].offset, chunks[team.index()].size);
    float sum = 0;
    own.ForOwnPacks(team, [&](int column) {
      const Floats g = own.Load(0, column);
      DROVER_EACH(i) sum += g[i] * g[i];
    });
    sum = team.Sum(sum);
    if (team.lane() == 0) squares[team.index()] = sum;
  }
};

// Advances the moments, and replaces each gradient with its direction u.
struct DirectionKernel {
  static constexpr int kMostLanes = 256;
  const Chunk* chunks;
  UpdateRule rule;
  const float* scale;
  Matrix weights, gradients, first, second;
  float* squares;  // By chunk, of w and of u. Zeros where there is no trust ratio.

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const float factor = *scale;
    if (std::isnan(factor)) return;
    const Chunk chunk = chunks[team.index()];
    const auto own = [&](const Matrix& flat) { return flat.Slice(chunk.offset, chunk.size); };
    const float decay = chunk.decayed ? rule.decay : 0;
    float of_weights = 0;
    float of_directions = 0;
    own(weights).ForOwnPacks(team, [&](int column) {
      const Floats w = own(weights).Load(0, column);
      Floats u = own(gradients).Load(0, column);
      Floats m = own(first).Load(0, column);
      Floats v = own(second).Load(0, column);
      DROVER_EACH(i) {
        u[i] = rule.Direction(factor * u[i], m[i], v[i]) + (decay * w[i]);
        of_weights += w[i] * w[i];
        of_directions += column + i < chunk.size ? u[i] * u[i] : 0;
      }
      own(gradients).Store(0, column, u);
      own(first).Store(0, column, m);
      own(second).Store(0, column, v);
    });
    of_weights = team.Sum(of_weights);
    of_directions = team.Sum(of_directions);
    if (team.lane() > 0) return;
    squares[2 * team.index()] = rule.layerwise && chunk.decayed ? of_weights : 0;
    squares[(2 * team.index()) + 1] = of_directions;
  }
};

// A team for each tensor.
struct TrustRatioKernel {
  static constexpr int kMostLanes = 256;
  const int32_t* first_chunks;  // By tensor, and then the number of chunks.
  const float* squares;
  float* ratios;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    float of_weights = 0;
    float of_directions = 0;
    const int end = first_chunks[team.index() + 1];
    for (int chunk = first_chunks[team.index()] + team.lane(); chunk < end; chunk += team.lanes()) {
      of_weights += squares[2 * chunk];
      of_directions += squares[(2 * chunk) + 1];
    }
    of_weights = team.Sum(of_weights);
    of_directions = team.Sum(of_directions);
    if (team.lane() == 0) ratios[team.index()] = TrustRatio(of_weights, of_directions);
  }
};

struct DescendKernel {
  static constexpr int kMostLanes = 256;
  const Chunk* chunks;
  float learning_rate;
  const float* scale;
  const float* ratios;
  Matrix directions, weights;
  Matrix rounded;  // Undefined if products use the weights themselves.

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    if (std::isnan(*scale)) return;
    const Chunk chunk = chunks[team.index()];
    const auto own = [&](const Matrix& flat) { return flat.Slice(chunk.offset, chunk.size); };
    const float rate = learning_rate * ratios[chunk.tensor];
    own(weights).ForOwnPacks(team, [&](int column) {
      const Floats u = own(directions).Load(0, column);
      Floats w = own(weights).Load(0, column);
      DROVER_EACH(i) w[i] -= rate * u[i];
      own(weights).Store(0, column, w);
      if (rounded.defined()) own(rounded).Store(0, column, w);
    });
  }
};

}  // namespace drover
