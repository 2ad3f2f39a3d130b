// Downloads models by name from the Hugging Face hub, into the same cache that Transformers uses.
#pragma once

#include <cstdint>
#include <string>

#include "common/files.h"

namespace drover::hub {

// Returns whether `name` is to be looked up on the hub: it has the form OWNER/MODEL or MODEL,
// perhaps followed by @REVISION, and its first part is not a local file or folder.
bool IsHubName(const std::string& name);

// Returns a hub name without its @REVISION.
std::string WithoutRevision(const std::string& name);

// Which of a model's files to download. The configuration and the tokenizer are always included.
enum class ModelFiles : uint8_t { kWithoutWeights, kAll };

// Returns the local path of the model `name`. A path is returned unchanged. For a hub name,
// downloads the files that the cache lacks and returns the model's folder there. If the hub is
// unreachable or HF_HUB_OFFLINE is set, a cached copy is used.
absl::StatusOr<Path> FetchModel(const std::string& name, ModelFiles files = ModelFiles::kAll);

}  // namespace drover::hub
