// Transformers' config.json.
#pragma once

#include "common/files.h"
#include "common/job/job.pb.h"

namespace drover {

inline constexpr const char* kHfConfigFile = "config.json";

// Sharing that Transformers cannot hold is described as none; see HfKeepsSharing.
absl::Status WriteHfConfig(const Path& path, const ModelConfig& model, int pad_token_id);

// Refuses, by name, an architecture or setting that the encoder would compute differently.
// Leaves pair_head unset: only the weights tell.
absl::StatusOr<ModelConfig> ReadHfConfig(const Path& path);

}  // namespace drover
