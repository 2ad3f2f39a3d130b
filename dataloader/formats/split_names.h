// Recognises a published data set's splits by the names of its files and folders.
#pragma once

#include <span>

#include "common/files.h"

namespace drover {

// Returns BadInput if `folder` holds both a training split and an evaluation split: two of its
// `files` have paths that are the same up to a word such as "train" in one and "test" or "dev" in
// the other. Only the part of a path inside `folder` counts, so a `folder` that is itself a file
// always passes. A DatasetDict that `datasets` saved may hold only one split, of any name.
absl::Status CheckOneSplit(const Path& folder, std::span<const Path> files);

}  // namespace drover
