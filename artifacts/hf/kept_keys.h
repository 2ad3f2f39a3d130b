// Carries the keys of a config.json that Drover does not model itself, such as the dropout of a
// head that the model does not have, from an imported model to its exports.
#pragma once

#include "common/job/job.pb.h"
#include "common/json.h"

namespace drover {

// Returns the keys of `config` that stay true of any model trained from it. Left out are the keys
// that describe the head's outputs or the folder's files, and those that `model` holds.
absl::StatusOr<Json> KeptHfKeys(const Json& config, const ModelConfig& model);

// Appends to `config` each of the `kept` keys that it lacks.
void AddKeptHfKeys(const Json& kept, Json& config);

// Makes `config` describe the head's outputs exactly as `original` does, down to which keys are
// absent. Use it for a head whose weights are unchanged.
void CopyHfOutputKeys(const Json& original, Json& config);

}  // namespace drover
