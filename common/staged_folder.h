// Creates output folders so that none is ever overwritten or seen half written.
//
// A new folder is written under a staging name and then renamed. An existing empty folder is kept,
// because it may be a mount point or a shell's working directory and has its own permissions. In
// that case the staging folder is hidden inside it, and the entries are moved up at the end.
#pragma once

#include <functional>
#include <string_view>

#include "common/files.h"

namespace drover {

// Returns BadInput if `folder` already holds anything but staging folders and lost+found.
absl::Status CheckIsNewFolder(const Path& folder);

// Returns the staging path for `folder`: FOLDER.partial, or a hidden entry inside it if it exists.
Path StagingPathOf(const Path& folder);

// Publishes `staged`, which lies under StagingPathOf(folder), as `folder`. If several processes
// try, one succeeds. When entries are moved one by one, the one named `last` is moved last, so pass
// the file by which readers recognise a complete folder.
absl::Status PublishFolder(const Path& staged, const Path& folder, std::string_view last);

// Returns whether PublishFolder has begun to move entries into `folder`, and has not finished.
bool IsBeingPublished(const Path& folder);

// Creates `folder` whole or not at all: `fill` writes into a staging folder, which is published
// only if `fill` succeeds. A `folder` that already holds anything is refused before `fill` runs.
// The staging folder is removed on failure and on a signal. One that SIGKILL leaves behind is
// removed by the next call that succeeds.
absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill,
                                    std::string_view last = "");

}  // namespace drover
