// The optimizer's CPU backend. Sums are taken in fp32 within a chunk and in fp64 across chunks, in
// an order that does not depend on the number of threads.
#include <ATen/Parallel.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scalar_tensor.h>

#include <array>
#include <cmath>
#include <numeric>

#include "common/simd.h"
#include "optim/update.h"

namespace drover {
namespace {

// The number of partial sums is fixed, so that ranks with AVX2 and with AVX-512 round alike, and
// their replicas stay equal.
DROVER_VECTORIZED float SumOfSquares(const float* values, int size) {
  constexpr int kLanes = 32;
  std::array<float, kLanes> sums{};
  const int whole = size / kLanes * kLanes;
  for (int first = 0; first < whole; first += kLanes) {
#pragma omp simd
    for (int i = 0; i < kLanes; ++i) sums[i] += values[first + i] * values[first + i];
  }
  for (int i = whole; i < size; ++i) sums[i - whole] += values[i] * values[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

// Updates the moments, and overwrites each gradient with its update direction, which is u in
// optim/update_rule.h.
DROVER_VECTORIZED void FindDirection(const UpdateRule rule, float scale, float decay,
                                     const float* weight, float* gradient, float* first,
                                     float* second, int size) {
#pragma omp simd
  for (int i = 0; i < size; ++i) {
    gradient[i] = rule.Direction(scale * gradient[i], first[i], second[i]) + (decay * weight[i]);
  }
}

// Updates Muon's momentum, overwrites each gradient with the Nesterov momentum, and decays the
// weights.
DROVER_VECTORIZED void FindMomentum(const UpdateRule rule, float scale, float* weight,
                                    float* gradient, float* first, int size) {
#pragma omp simd
  for (int i = 0; i < size; ++i) {
    gradient[i] = rule.NesterovMomentum(scale * gradient[i], first[i]);
    weight[i] -= rule.learning_rate * rule.decay * weight[i];
  }
}

DROVER_VECTORIZED void ApplyUpdate(float rate, const float* direction, float* weight, int size) {
#pragma omp simd
  for (int i = 0; i < size; ++i) weight[i] -= rate * direction[i];
}

DROVER_VECTORIZED void Round(const float* weight, at::ScalarType type, uint16_t* compute_weights,
                             int size) {
  if (type == at::kBFloat16) {
#pragma omp simd
    for (int i = 0; i < size; ++i) compute_weights[i] = ToBf16(weight[i]);
  } else {
    for (int i = 0; i < size; ++i) compute_weights[i] = ToFp16(weight[i]);
  }
}

class CpuBackend final : public Updater {
 public:
  CpuBackend(Parameters& parameters, const Moments& moments)
      : parameters_(parameters),
        weights_(parameters.weights().data_ptr<float>()),
        gradients_(parameters.gradients().data_ptr<float>()),
        first_(moments.first.data_ptr<float>()),
        second_(moments.second.data_ptr<float>()),
        chunks_(SplitIntoChunks(parameters.specs())) {}

  at::Tensor GradientNorm() override {
    std::vector<double> sums(chunks_.size());
    ForEachChunk([&](int64_t i, const Chunk& chunk) {
      sums[i] = SumOfSquares(gradients_ + chunk.offset, chunk.size);
    });
    return at::scalar_tensor(std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0)),
                             at::kDouble);
  }

  at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) override {
    at::Tensor ratios = at::ones({std::ssize(parameters_.specs())});
    if (scale.isnan().item<bool>()) return ratios;
    const std::vector<Squares> squares = FindDirections(rule, scale.item<float>());
    auto* const ratio = ratios.data_ptr<float>();
    for (size_t i = 0; i < squares.size(); ++i) {
      ratio[i] = TrustRatio(squares[i].weight, squares[i].direction);
    }
    ForEachChunk([&](int64_t /*index*/, const Chunk& chunk) {
      if (rule.use_muon && chunk.is_muon_matrix) return;
      Apply(rule.learning_rate * ratio[chunk.tensor], chunk);
    });
    return ratios;
  }

  void UpdateMuonMatrices(const UpdateRule& rule, const at::Tensor& scale) override {
    if (scale.isnan().item<bool>()) return;
    ForEachChunk([&](int64_t /*index*/, const Chunk& chunk) {
      if (chunk.is_muon_matrix) Apply(rule.learning_rate, chunk);
    });
  }

 private:
  struct Squares {
    double weight = 0;
    double direction = 0;
  };

  template <typename Function>
  void ForEachChunk(const Function& function) const {
    const int threads = at::get_num_threads();
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads)
    for (int64_t i = 0; i < std::ssize(chunks_); ++i) function(i, chunks_[i]);
  }

  // Subtracts `rate` times the direction in the gradient buffer from the chunk's weights.
  void Apply(float rate, const Chunk& chunk) const {
    ApplyUpdate(rate, gradients_ + chunk.offset, weights_ + chunk.offset, chunk.size);
    const at::Tensor& rounded = parameters_.compute_weights();
    if (rounded.scalar_type() == at::kFloat) return;
    Round(weights_ + chunk.offset, rounded.scalar_type(),
          static_cast<uint16_t*>(rounded.data_ptr()) + chunk.offset, chunk.size);
  }

  // Runs FindDirection on every chunk. Returns each tensor's sums of squares for LAMB's trust
  // ratio, which are zero for a tensor that has no trust ratio.
  std::vector<Squares> FindDirections(const UpdateRule& rule, float scale) const {
    std::vector<Squares> chunk_squares(chunks_.size());
    ForEachChunk([&](int64_t i, const Chunk& chunk) {
      const int64_t at = chunk.offset;
      if (rule.use_muon && chunk.is_muon_matrix) {
        FindMomentum(rule, scale, weights_ + at, gradients_ + at, first_ + at, chunk.size);
        return;
      }
      FindDirection(rule, scale, chunk.decayed ? rule.decay : 0, weights_ + at, gradients_ + at,
                    first_ + at, second_ + at, chunk.size);
      if (!rule.use_trust_ratio || !chunk.decayed) return;
      chunk_squares[i] = {SumOfSquares(weights_ + at, chunk.size),
                          SumOfSquares(gradients_ + at, chunk.size)};
    });
    std::vector<Squares> tensor_squares(parameters_.specs().size());
    for (size_t i = 0; i < chunks_.size(); ++i) {
      tensor_squares[chunks_[i].tensor].weight += chunk_squares[i].weight;
      tensor_squares[chunks_[i].tensor].direction += chunk_squares[i].direction;
    }
    return tensor_squares;
  }

  Parameters& parameters_;
  float* weights_;
  float* gradients_;
  float* first_;
  float* second_;
  std::vector<Chunk> chunks_;
};

}  // namespace

std::unique_ptr<Updater> MakeCpuUpdater(Parameters& parameters, const Moments& moments) {
  return std::make_unique<CpuBackend>(parameters, moments);
}

}  // namespace drover
