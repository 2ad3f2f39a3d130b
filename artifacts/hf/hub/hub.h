// Models by name, from the Hugging Face hub into the cache that Transformers uses too.
#pragma once

#include <cstdint>
#include <string>

#include "common/files.h"

namespace drover {

// Whether `name` is spelled like OWNER/MODEL or MODEL, and is no path: neither it nor OWNER exists.
bool IsHubName(const std::string& name);

enum class ModelFiles : uint8_t { kWithoutWeights, kAll };

// Returns a path as it is. For a hub name, returns its folder in the cache, after downloading what
// that lacks. When the hub is out of reach or switched off, a cached copy serves.
absl::StatusOr<Path> FetchModel(const std::string& name, ModelFiles files = ModelFiles::kAll);

}  // namespace drover
