#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "common/files.h"
#include "dataloader/preparation/progress.pb.h"

namespace drover {

// The folder StagingPathOf(OUT), which holds the shards and each part's progress until OUT is
// whole.
class Staging {
 public:
  // An advisory file lock, held while it exists. It only guards against starting a command twice,
  // so where the file system has no locks, the work goes on without one.
  using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  // Refuses an `out` that holds anything, and a `part` that another process is working on.
  static absl::StatusOr<Staging> Claim(const Path& out, int64_t part);

  const Path& folder() const { return folder_; }
  Path data() const { return folder_ / "unfinished"; }  // Becomes OUT.

  // Nothing if the part has saved no progress, or the file is damaged.
  std::optional<PartProgress> Load(int64_t part) const;
  absl::Status Save(int64_t part, const PartProgress& progress) const;
  bool HasSaved(int64_t part) const { return Exists(FileOf(part, "progress")); }
  absl::Status Forget(int64_t part) const { return RemoveRecursively(FileOf(part, "progress")); }

  // Whether any part but number 0 has files here.
  bool HasOtherParts() const;

  // Returns DataLoss unless the closed shards of `progress` are in data() as they were written.
  absl::Status VerifyShards(const PartProgress& progress) const;

  // An empty folder that no other part uses.
  absl::StatusOr<Path> MakeScratchFolder(int64_t part) const;

  // Makes data() hold the shards of `manifest`, the files under `scratch`, and nothing that an
  // earlier start has left. Parts may call it at the same time, if their files are equal.
  absl::Status CompleteData(const DatasetManifest& manifest, const Path& scratch) const;

  // Removes what Drover has put here, and the folder if that is all.
  void Remove() const;

 private:
  Staging(Path folder, Lock lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  Path FileOf(int64_t part, std::string_view kind) const;

  Path folder_;
  Lock lock_;
};

}  // namespace drover
