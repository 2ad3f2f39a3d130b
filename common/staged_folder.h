// Output folders, which are never overwritten and never seen half written.
//
// A new folder is written under another name and then renamed. One that exists, and is empty, may
// be a mount point or a shell's working directory and has a mode of its own, so it is kept: the
// work is done in a hidden folder inside it, and the entries are moved up at the end.
#pragma once

#include <functional>
#include <string_view>

#include "common/files.h"

namespace drover {

// Refuses a `folder` that already holds anything but unfinished work.
absl::Status CheckIsNewFolder(const Path& folder);

// Where unfinished work on `folder` goes: FOLDER.partial, or a hidden entry if the folder exists.
Path StagingPathOf(const Path& folder);

// Turns `staged`, which lies under StagingPathOf(folder), into `folder`. Of several processes that
// try, one succeeds. Where entries are moved one by one, that named `last` arrives last; name the
// file by which readers recognise the folder.
absl::Status PublishFolder(const Path& staged, const Path& folder, std::string_view last);

// Whether PublishFolder has begun to move entries into `folder`, and has not finished.
bool IsBeingPublished(const Path& folder);

// Creates `folder` whole or not at all: `fill` writes into a staging folder, which is published
// only if `fill` succeeds. A `folder` that already holds anything is refused before `fill` runs.
// The staging folder is removed on failure and on a signal. One that SIGKILL leaves behind is
// removed by the next call that succeeds.
absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill,
                                    std::string_view last = "");

}  // namespace drover
