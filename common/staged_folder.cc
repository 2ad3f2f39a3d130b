#include "common/staged_folder.h"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/signal_cleanup.h"

namespace drover {
namespace {

// The start of the name of a staging folder inside the output folder.
constexpr std::string_view kInnerStaging = ".drover-partial";

// The one entry of CreateFolderAtomically's staging folder, by which it is told from a user's.
constexpr std::string_view kContents = "drover-unfinished";

// Holds the entries that have yet to be moved up into the output folder.
constexpr std::string_view kArriving = ".drover-arriving";

// A new file system has a lost+found.
bool IsContent(const Path& entry) {
  const std::string name = entry.filename().string();
  return !name.starts_with(kInnerStaging) && name != kArriving && name != "lost+found";
}

absl::Status CheckHasNoContent(const Path& folder) {
  const absl::StatusOr<std::vector<Path>> entries = ListFolder(folder);
  if (entries.ok() && std::ranges::none_of(*entries, IsContent)) return absl::OkStatus();
  return BadInput(
      "%s already exists, and Drover overwrites nothing. Remove it or choose another folder.",
      folder.string());
}

void RemoveStaging(const Path& staging) {
  // Renaming first stops a writer from adding files during the removal.
  const Path removed = staging / absl::StrCat(kContents, ".removed");
  std::error_code ignored;
  std::filesystem::rename(staging / kContents, removed, ignored);
  for (const Path& path : {removed, staging / kContents}) RemoveRecursively(path).IgnoreError();
  ::rmdir(staging.c_str());
}

// Once `target` is published no other staging folder of it can be, even if its writer is alive.
void RemoveAllStagingOf(const Path& target) {
  for (const Path& start :
       {Path(target).concat(".partial-"), (target / kInnerStaging).concat("-")}) {
    for (const Path& entry : ListFolder(start.parent_path()).value_or(std::vector<Path>())) {
      if (entry.string().starts_with(start.string())) RemoveStaging(entry);
    }
  }
}

absl::Status MoveEntries(const Path& from, const Path& to, std::string_view last) {
  ASSIGN_OR_RETURN(std::vector<Path> entries, ListFolder(from));
  std::ranges::stable_partition(entries,
                                [&](const Path& entry) { return entry.filename() != last; });
  for (const Path& entry : entries) RETURN_IF_ERROR(RenameDurably(entry, to / entry.filename()));
  ::rmdir(from.c_str());
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckIsNewFolder(const Path& folder) {
  if (folder.empty()) return BadInput("the output folder's name is empty");
  if (!Exists(folder)) return absl::OkStatus();
  if (IsBeingPublished(folder)) {
    return BadInput(
        "%s already exists: another command is completing it, or was killed while doing so. Move "
        "what is left in %s up into it, or choose another folder.",
        folder.string(), (folder / kArriving).string());
  }
  return CheckHasNoContent(folder);
}

Path StagingPathOf(const Path& folder) {
  return IsFolder(folder) ? Absolute(folder) / kInnerStaging : Absolute(folder).concat(".partial");
}

absl::Status PublishFolder(const Path& staged, const Path& folder, std::string_view last) {
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  const Path target = Absolute(folder);
  if (!Exists(target)) return RenameDurably(staged, target);
  // This rename fails while another process has entries there, and the check fails afterwards.
  RETURN_IF_ERROR(RenameDurably(staged, target / kArriving));
  if (absl::Status taken = CheckHasNoContent(folder); !taken.ok()) {
    RenameDurably(target / kArriving, staged).IgnoreError();
    RemoveRecursively(target / kArriving).IgnoreError();
    return taken;
  }
  return MoveEntries(target / kArriving, target, last);
}

bool IsBeingPublished(const Path& folder) { return Exists(folder / kArriving); }

absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill,
                                    std::string_view last) {
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  const Path target = Absolute(folder);
  const Path staging = StagingPathOf(folder).concat(absl::StrCat("-", std::random_device()()));
  SignalCleanup on_signal([&] { RemoveStaging(staging); });
  if (const absl::Status made = MakeFolders(staging / kContents); !made.ok()) {
    return BadInput("cannot write to %s (%s). Choose another folder.", folder.string(),
                    made.message());
  }
  absl::Status status = fill(staging / kContents);
  on_signal.Postpone();
  if (status.ok()) status = PublishFolder(staging / kContents, folder, last);
  RemoveStaging(staging);
  if (status.ok()) {
    RemoveAllStagingOf(target);
    return status;
  }
  // If another command was quicker, that is the cause of whatever failed here.
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  return status;
}

}  // namespace drover
