// Recognises a published data set's splits by the names of its files and folders.
#pragma once

#include <span>

#include "common/files.h"

namespace drover {

// Refuses a `folder` that has a training split and another: paths among its `files` that are alike
// up to a word such as "train" in one and "test" or "dev" in the other. Only the part of a path
// inside `folder` counts, so a `folder` that is itself a file always passes.
absl::Status CheckOneSplit(const Path& folder, std::span<const Path> files);

}  // namespace drover
