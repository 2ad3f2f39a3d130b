#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "common/files.h"
#include "dataloader/preparation/progress.pb.h"

namespace drover {

// The folder OUT.partial, which holds the shards and each part's progress until OUT is whole.
class Staging {
 public:
  // Held while it exists. It guards against a slip; where the file system has no locks, it is
  // empty.
  using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  // Refuses an `out` that holds anything, and a `part` that another process is working on.
  static absl::StatusOr<Staging> Claim(const Path& out, int64_t part);

  const Path& folder() const { return folder_; }
  Path data() const { return folder_ / "unfinished"; }

  std::optional<PartProgress> Load(int64_t part) const;
  absl::Status Save(int64_t part, const PartProgress& progress) const;
  bool HasSaved(int64_t part) const { return Exists(FileOf(part, "progress")); }
  bool HasOtherParts() const;  // Than part 0.
  absl::Status Forget(int64_t part) const { return RemoveRecursively(FileOf(part, "progress")); }

  // Waits for any other part that is joining them all.
  Lock TakeTurnToJoin() const;

  // Removes what Drover has put here, and the folder if that is all.
  void Remove() const;

 private:
  Staging(Path folder, Lock lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  Path FileOf(int64_t part, std::string_view kind) const;

  Path folder_;
  Lock lock_;
};

}  // namespace drover
