// Output folders, which are never overwritten and never seen half written.
#pragma once

#include <functional>

#include "common/files.h"

namespace drover {

// Refuses a `folder` that already holds anything.
absl::Status CheckIsNewFolder(const Path& folder);

// Creates `folder` whole or not at all: `fill` writes into a sibling, which takes the name only if
// `fill` succeeds. A `folder` that already holds anything is refused before `fill` runs.
absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill);

}  // namespace drover
