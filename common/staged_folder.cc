#include "common/staged_folder.h"

#include <vector>

namespace drover {

absl::Status CheckIsNewFolder(const Path& folder) {
  if (folder.empty()) return BadInput("the output folder's name is empty");
  if (!Exists(folder)) return absl::OkStatus();
  const absl::StatusOr<std::vector<Path>> entries = ListFolder(folder);
  if (entries.ok() && entries->empty()) return absl::OkStatus();
  return BadInput(
      "%s already exists, and Drover overwrites nothing. Remove it or choose another folder.",
      folder.string());
}

absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill) {
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  const Path target = Absolute(folder);
  const Path aside = UniquePartialPath(target);
  if (const absl::Status made = MakeFolders(aside); !made.ok()) {
    return BadInput("cannot write to %s (%s). Choose another folder.", folder.string(),
                    made.message());
  }
  absl::Status status = fill(aside);
  if (status.ok()) status = RenameDurably(aside, target);
  if (!status.ok()) RemoveRecursively(aside).IgnoreError();
  return status;
}

}  // namespace drover
