#include "trainer/weights.h"

#include <ATen/Parallel.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "common/random.h"

namespace drover {
namespace {

std::span<float> AsSpan(const at::Tensor& host) {
  return {host.data_ptr<float>(), static_cast<size_t>(host.numel())};
}

// Calls `write` to fill a host buffer, and stores that buffer as `spec`'s slice of `flat`.
template <typename Function>
absl::Status Fill(const at::Tensor& flat, const TensorSpec& spec, const Function& write) {
  const at::Tensor part = flat.narrow(0, spec.offset, spec.size());
  const at::Tensor host = part.cpu();
  RETURN_IF_ERROR(write(AsSpan(host)));
  if (!host.is_same(part)) part.copy_(host);
  return absl::OkStatus();
}

// Calls `write` to fill a host buffer, and sets the model's master and compute weights for `spec`
// from that buffer.
template <typename Function>
absl::Status FillWeight(Model& model, const TensorSpec& spec, const Function& write) {
  const at::Tensor host = at::zeros(spec.shape, at::kFloat);
  RETURN_IF_ERROR(write(AsSpan(host)));
  model.parameters.Set(spec.name, host);
  return absl::OkStatus();
}

// Fills `values` from a normal distribution truncated at two standard deviations, as Google's BERT
// code does. Each element has its own key, so the result does not depend on the number of threads.
void DrawTruncatedNormal(uint64_t key, double deviation, std::span<float> values) {
  at::parallel_for(0, std::ssize(values), 1 << 14, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Random random(key + i);
      double x = 0;
      do {
        x = (4 * random.Unit()) - 2;
      } while (random.Unit() > std::exp(static_cast<float>(-0.5 * x * x)));
      values[i] = static_cast<float>(deviation * x);
    }
  });
}

double InitialDeviation(const ModelConfig& config, const TensorSpec& spec) {
  // A task's head starts as large as in Transformers, which does not truncate. A smaller one scores
  // lower after a short fine-tuning.
  constexpr double kDeviationAfterTruncation = 0.8796;
  if (spec.name == "task.output.weight" && config.initializer() == INITIALIZER_NORMAL) {
    return config.initializer_range() / kDeviationAfterTruncation;
  }
  if (spec.role != TensorRole::kMatrix || config.initializer() == INITIALIZER_NORMAL) {
    return config.initializer_range();
  }
  if (config.initializer() == INITIALIZER_FAN_IN || spec.name == "task.output.weight") {
    return 1 / std::sqrt(spec.shape[1]);
  }
  // Transformers also scales the masked-LM head's first layer.
  const bool scaled = spec.name == "mlm.transform.weight" ||
                      (!IsHeadTensor(spec) && spec.name.ends_with(".output.weight"));
  return config.initializer_range() / (scaled ? std::sqrt(2.0 * config.num_hidden_layers()) : 1);
}

void Draw(const ModelConfig& config, const TensorSpec& spec, uint64_t seed,
          std::span<const float> unigram_losses, std::span<float> values) {
  if (spec.name == "mlm.output.bias" && config.output_bias() == OUTPUT_BIAS_UNIGRAM) {
    std::ranges::transform(unigram_losses, values.begin(), std::negate());
  } else if (spec.role == TensorRole::kBias || spec.role == TensorRole::kNormGain) {
    std::ranges::fill(values, spec.role == TensorRole::kBias ? 0 : 1);
  } else {
    DrawTruncatedNormal(Key(RngPurpose::kInitialWeights, seed, spec.offset),
                        InitialDeviation(config, spec), values);
  }
}

// Returns whether `stored` can fill `spec`: the shapes are equal, or an embedding table has extra
// rows.
bool Covers(const StoredTensor& stored, const TensorSpec& spec) {
  if (spec.role != TensorRole::kEmbedding) return stored.is_float() && stored.shape == spec.shape;
  return stored.is_float() && stored.shape.size() == 2 && stored.shape[0] >= spec.shape[0] &&
         stored.shape[1] == spec.shape[1];
}

}  // namespace

absl::StatusOr<std::vector<std::string>> InitialiseWeights(Model& model,
                                                           const StoredTensors& source,
                                                           uint64_t seed,
                                                           std::span<const float> unigram_losses) {
  std::vector<std::string> drawn;
  for (const TensorSpec& spec : model.parameters.specs()) {
    RETURN_IF_ERROR(FillWeight(model, spec, [&](std::span<float> values) {
      const auto stored = source.find(spec.name);
      if (stored == source.end()) {
        Draw(model.config, spec, seed, unigram_losses, values);
        drawn.push_back(spec.name);
      } else if (Covers(stored->second, spec)) {
        stored->second.ReadFloats(0, values);
      } else {
        return Damaged("the run's copy of another model has another shape for %s", spec.name);
      }
      return absl::OkStatus();
    }));
  }
  return drawn;
}

absl::StatusOr<Model> LoadFrozenModel(const StoredModel& source, const ModelConfig& config,
                                      const Compute& compute) {
  Model model(config, compute, Gradients::kNone);
  for (const TensorSpec& spec : model.parameters.specs()) {
    RETURN_IF_ERROR(FillWeight(
        model, spec, [&](std::span<float> values) { return source.Read(spec, 0, values); }));
  }
  return model;
}

absl::Status LoadCheckpoint(Model& model, const Moments& moments, const Checkpoint& checkpoint) {
  const std::array<at::Tensor, 3> buffers = SavedBuffers(model, moments);
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i].zero_();
    for (const TensorSpec& spec : model.parameters.specs()) {
      RETURN_IF_ERROR(Fill(buffers[i], spec, [&](std::span<float> values) {
        return checkpoint.Read(kCheckpointBuffers[i], spec, values);
      }));
    }
  }
  model.parameters.RefreshComputeWeights();
  return absl::OkStatus();
}

absl::Status GatherCheckpoint(Model& model, const Moments& moments, Collective& collective) {
  // The messages are kept small, because MPI allocates a temporary of the same size.
  constexpr int64_t kElementsAtOnce = 1 << 21;
  for (const at::Tensor& buffer : SavedBuffers(model, moments)) {
    for (const at::Tensor& part : buffer.split(kElementsAtOnce)) {
      // Each element is zero on all ranks but one, so summing pairs of them as integers copies
      // their bits. A sum of floats would lose the sign of -0.
      const bool is_odd = part.numel() % 2 == 1;
      const at::Tensor pairs = is_odd ? at::constant_pad_nd(part, {0, 1}) : part;
      RETURN_IF_ERROR(collective.AllReduceSum(pairs.view(at::kLong)));
      if (is_odd) part.copy_(pairs.narrow(0, 0, part.numel()));
    }
  }
  model.parameters.RefreshComputeWeights();
  return absl::OkStatus();
}

std::array<at::Tensor, 3> SavedBuffers(const Model& model, const Moments& moments) {
  return {model.parameters.weights(), moments.first, moments.second};
}

}  // namespace drover
