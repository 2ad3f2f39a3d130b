#include <ATen/Parallel.h>
#include <ATen/ops/ones.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/ranges.h"
#include "common/simd.h"
#include "optim/update.h"

namespace drover {
namespace {

// Sums are taken in fp32 within a chunk and in fp64, in order, across chunks.
constexpr int64_t kChunkSize = 8192;

struct Chunk {
  size_t tensor = 0;
  int64_t offset = 0;
  int64_t size = 0;
  float weight_squares = 0;
  float direction_squares = 0;
};

std::vector<Chunk> CutIntoChunks(const std::vector<TensorSpec>& specs) {
  std::vector<Chunk> chunks;
  for (size_t i = 0; i < specs.size(); ++i) {
    const int64_t size = specs[i].size();
    for (int64_t done = 0; done < size; done += kChunkSize) {
      chunks.push_back({i, specs[i].offset + done, std::min(kChunkSize, size - done)});
    }
  }
  return chunks;
}

template <typename Function>
void InParallel(size_t count, const Function& function) {
  at::parallel_for(0, static_cast<int64_t>(count), 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) function(i);
  });
}

DROVER_VECTORIZED float SumOfSquares(const float* values, int64_t size) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < size; ++i) sum += values[i] * values[i];
  return sum;
}

// Advances the moments, and replaces each gradient with its direction u.
DROVER_VECTORIZED void FindDirection(const UpdateRule& rule, float decay, const float* weight,
                                     float* gradient, float* first, float* second, int64_t size) {
  const auto scale = static_cast<float>(rule.gradient_scale);
  const auto beta1 = static_cast<float>(rule.beta1);
  const auto beta2 = static_cast<float>(rule.beta2);
  const auto rest1 = static_cast<float>(1 - rule.beta1);
  const auto rest2 = static_cast<float>(1 - rule.beta2);
  const auto correction1 = static_cast<float>(rule.first_correction);
  const auto correction2 = static_cast<float>(rule.second_correction);
  const auto epsilon = static_cast<float>(rule.epsilon);
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) {
    const float g = scale * gradient[i];
    const float m = (beta1 * first[i]) + (rest1 * g);
    const float v = (beta2 * second[i]) + (rest2 * g * g);
    first[i] = m;
    second[i] = v;
    gradient[i] = (correction1 * m / (std::sqrt(correction2 * v) + epsilon)) + (decay * weight[i]);
  }
}

// `rounded` is null if products use the fp32 weights.
DROVER_VECTORIZED void Descend(float rate, const float* direction, float* weight, uint16_t* rounded,
                               int64_t size) {
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) weight[i] -= rate * direction[i];
  if (rounded == nullptr) return;
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) rounded[i] = ToBf16(weight[i]);
}

at::Tensor TrustRatios(const std::vector<Chunk>& chunks, size_t tensors) {
  std::vector<double> weight_squares(tensors);
  std::vector<double> direction_squares(tensors);
  for (const Chunk& chunk : chunks) {
    weight_squares[chunk.tensor] += chunk.weight_squares;
    direction_squares[chunk.tensor] += chunk.direction_squares;
  }
  const at::Tensor ratios = at::ones({static_cast<int64_t>(tensors)});
  for (size_t i = 0; i < tensors; ++i) {
    if (weight_squares[i] == 0 || direction_squares[i] == 0) continue;
    ratios.data_ptr<float>()[i] =
        static_cast<float>(std::sqrt(weight_squares[i] / direction_squares[i]));
  }
  return ratios;
}

}  // namespace

at::Tensor UpdateOnCpu(const UpdateRule& rule, Parameters& parameters, const Moments& moments) {
  auto* const weights = parameters.weights().data_ptr<float>();
  auto* const directions = parameters.gradients().data_ptr<float>();
  auto* const first = moments.first.data_ptr<float>();
  auto* const second = moments.second.data_ptr<float>();
  auto* const rounded = parameters.rounded().scalar_type() == at::kBFloat16
                            ? static_cast<uint16_t*>(parameters.rounded().data_ptr())
                            : nullptr;
  std::vector<Chunk> chunks = CutIntoChunks(parameters.specs());

  InParallel(chunks.size(), [&](int64_t i) {
    Chunk& chunk = chunks[i];
    const int64_t at = chunk.offset;
    const bool decayed = IsDecayed(parameters.specs()[chunk.tensor]);
    FindDirection(rule, decayed ? static_cast<float>(rule.decay) : 0, weights + at, directions + at,
                  first + at, second + at, chunk.size);
    if (!rule.layerwise || !decayed) return;  // Norms of zero give r = 1.
    chunk.weight_squares = SumOfSquares(weights + at, chunk.size);
    chunk.direction_squares = SumOfSquares(directions + at, chunk.size);
  });

  const at::Tensor ratios = TrustRatios(chunks, parameters.specs().size());
  const auto* const ratio = ratios.const_data_ptr<float>();
  InParallel(chunks.size(), [&](int64_t i) {
    const int64_t at = chunks[i].offset;
    Descend(static_cast<float>(rule.learning_rate * ratio[chunks[i].tensor]), directions + at,
            weights + at, rounded == nullptr ? nullptr : rounded + at, chunks[i].size);
  });
  return ratios;
}

double NormOnCpu(const at::Tensor& flat) {
  const auto* const values = flat.const_data_ptr<float>();
  std::vector<double> sums(CeilDiv(flat.numel(), kChunkSize));
  InParallel(sums.size(), [&](int64_t i) {
    const int64_t at = i * kChunkSize;
    sums[i] = SumOfSquares(values + at, std::min(kChunkSize, flat.numel() - at));
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

}  // namespace drover
