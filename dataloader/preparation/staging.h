// The working folder of `drover prepare`, from which a finished data set is published.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "common/files.h"
#include "dataloader/preparation/progress.pb.h"

namespace drover {

// One part's handle on the folder StagingPathOf(OUT), where OUT is the data set being prepared. The
// folder holds the shards and the saved progress of all parts until the data set is complete.
class Staging {
 public:
  // An advisory file lock, which is held as long as this object exists. It only guards against
  // starting the same command twice, so on a file system without locks the work goes ahead
  // unlocked.
  using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  // Creates the staging folder for `out` if needed, and locks `part` in it. Returns an error if
  // `out` is not new or empty, or if another process is working on the same part.
  static absl::StatusOr<Staging> Claim(const Path& out, int64_t part);

  const Path& folder() const { return folder_; }
  // The subfolder with the shards, which is published as OUT.
  Path data() const { return folder_ / "unfinished"; }

  // Load, Save, HasSaved and DeleteProgress access the progress file of `part`. Load returns
  // nothing if that file is missing or damaged.
  std::optional<PartProgress> Load(int64_t part) const;
  absl::Status Save(int64_t part, const PartProgress& progress) const;
  bool HasSaved(int64_t part) const { return Exists(FileOf(part, "progress")); }
  absl::Status DeleteProgress(int64_t part) const {
    return RemoveRecursively(FileOf(part, "progress"));
  }

  // Returns whether any part other than part 0 has files in the folder.
  bool HasOtherParts() const;

  // Returns Damaged unless all shards listed in `progress` are in data() with their recorded
  // checksums.
  absl::Status VerifyShards(const PartProgress& progress) const;

  // Creates and returns an empty folder that only `part` uses.
  absl::StatusOr<Path> MakeScratchFolder(int64_t part) const;

  // Moves the files under `scratch` into data(), and deletes everything else there but the shards
  // of `manifest`, such as the leftovers of an earlier attempt. Several parts may call this at
  // once, provided that their scratch files are identical.
  absl::Status CompleteData(const DatasetManifest& manifest, const Path& scratch) const;

  // Deletes Drover's own files from the staging folder, and the folder too if that leaves it empty.
  void Remove() const;

 private:
  Staging(Path folder, Lock lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  Path FileOf(int64_t part, std::string_view kind) const;

  Path folder_;
  Lock lock_;
};

}  // namespace drover
