// A Slurm job runs a copy of this build's programs, so that a rebuild cannot touch it.
#pragma once

#include "common/files.h"

namespace drover {

// A folder in `parent` that is named for this build's programs, and so never changes.
absl::StatusOr<Path> PinnedFolder(const Path& parent);

// Copies the programs into that folder, unless it exists.
absl::Status PinPrograms(const Path& pinned);

}  // namespace drover
