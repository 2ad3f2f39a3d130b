// Moves a model's numbers between its flat buffers and their sources.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "artifacts/loading/stored_model.h"
#include "optim/update.h"
#include "trainer/model/model.h"

namespace drover {

// Copies what `source` has, or the first rows of a longer table, and draws the rest from the seed,
// equally on every rank. Returns the names of the tensors that it drew. `unigram_losses` are by
// token id.
absl::StatusOr<std::vector<std::string>> InitialiseWeights(Model& model,
                                                           const StoredTensors& source,
                                                           uint64_t seed,
                                                           std::span<const float> unigram_losses);

// A model that does not train, with the weights of `source`. `config` is the source's own, or that
// without a head. A missing tensor is an error.
absl::StatusOr<Model> LoadFrozenModel(const StoredModel& source, const ModelConfig& config,
                                      const Compute& compute);

// Fills the weights and both moments. After an error they are unspecified.
absl::Status LoadCheckpoint(Model& model, const Moments& moments, const Checkpoint& checkpoint);

// In the order of kCheckpointBuffers.
std::array<at::Tensor, 3> SavedBuffers(const Model& model, const Moments& moments);

}  // namespace drover
