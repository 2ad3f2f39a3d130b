#include "trainer/weights.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "common/random.h"

namespace drover {
namespace {

std::span<float> Floats(const at::Tensor& host) {
  return {host.data_ptr<float>(), static_cast<size_t>(host.numel())};
}

// Calls `write` on host memory, which then becomes `spec`'s part of `flat`.
template <typename Function>
absl::Status Fill(const at::Tensor& flat, const TensorSpec& spec, const Function& write) {
  const at::Tensor part = flat.narrow(0, spec.offset, spec.size());
  const at::Tensor host = part.cpu();
  RETURN_IF_ERROR(write(Floats(host)));
  if (!host.is_same(part)) part.copy_(host);
  return absl::OkStatus();
}

// A normal distribution cut off at two deviations, as Google's code draws it.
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

void Draw(const ModelConfig& config, const TensorSpec& spec, uint64_t seed,
          std::span<const float> unigram_losses, std::span<float> values) {
  if (spec.name == "mlm.output.bias" && config.output_bias() == OUTPUT_BIAS_UNIGRAM) {
    std::ranges::transform(unigram_losses, values.begin(), std::negate());
  } else if (spec.role == TensorRole::kBias || spec.role == TensorRole::kNormGain) {
    std::ranges::fill(values, spec.role == TensorRole::kBias ? 0 : 1);
  } else {
    const bool fan_in =
        spec.role == TensorRole::kMatrix && config.initializer() == INITIALIZER_FAN_IN;
    DrawTruncatedNormal(Key(Stream::kInitialWeights, seed, spec.offset),
                        fan_in ? 1 / std::sqrt(spec.shape[1]) : config.initializer_range(), values);
  }
}

// In the order of kCheckpointBuffers.
std::array<at::Tensor, 3> SavedBuffers(const Model& model, const Moments& moments) {
  return {model.parameters.weights(), moments.first, moments.second};
}

}  // namespace

absl::StatusOr<std::vector<std::string>> InitialiseWeights(Model& model, const StoredModel* source,
                                                           uint64_t seed,
                                                           std::span<const float> unigram_losses) {
  std::vector<std::string> drawn;
  for (const TensorSpec& spec : model.parameters.specs()) {
    RETURN_IF_ERROR(Fill(model.parameters.weights(), spec, [&](std::span<float> values) {
      if (source != nullptr && source->Has(spec)) return source->Read(spec, values);
      Draw(model.config, spec, seed, unigram_losses, values);
      drawn.push_back(spec.name);
      return absl::OkStatus();
    }));
  }
  model.parameters.RefreshRounded();
  return drawn;
}

absl::Status LoadWeights(Model& model, const StoredModel& source) {
  for (const TensorSpec& spec : model.parameters.specs()) {
    RETURN_IF_ERROR(Fill(model.parameters.weights(), spec,
                         [&](std::span<float> values) { return source.Read(spec, values); }));
  }
  model.parameters.RefreshRounded();
  return absl::OkStatus();
}

absl::Status LoadCheckpoint(Model& model, const Moments& moments, const Checkpoint& checkpoint) {
  const std::array<at::Tensor, 3> buffers = SavedBuffers(model, moments);
  for (size_t i = 0; i < buffers.size(); ++i) {
    for (const TensorSpec& spec : model.parameters.specs()) {
      RETURN_IF_ERROR(Fill(buffers[i], spec, [&](std::span<float> values) {
        return checkpoint.Read(kCheckpointBuffers[i], spec, values);
      }));
    }
  }
  model.parameters.RefreshRounded();
  return absl::OkStatus();
}

absl::StatusOr<CheckpointShard> SaveCheckpointShard(const Model& model, const Moments& moments,
                                                    const Path& folder, int rank, int ranks) {
  std::array<at::Tensor, 3> buffers = SavedBuffers(model, moments);
  const Range share = Share({.begin = 0, .end = buffers[0].numel()}, rank, ranks);
  std::array<std::span<const float>, 3> slices;
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i] = buffers[i].narrow(0, share.begin, share.size()).cpu();
    slices[i] = Floats(buffers[i]);
    if (!std::ranges::all_of(slices[i], [](float x) { return std::isfinite(x); })) {
      return Failure(
          "training has diverged: not all of the %s are finite, so they were not saved. "
          "Lower the learning rate.",
          kCheckpointBuffers[i]);
    }
  }
  return WriteCheckpointShard(folder, rank, share, slices);
}

}  // namespace drover
