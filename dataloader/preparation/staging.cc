#include "dataloader/preparation/staging.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/staged_folder.h"
#include "common/stopwatch.h"

namespace drover {
namespace {

constexpr std::string_view kPrefix = "drover-part-";
constexpr double kLongestJoinSeconds = 300;

Staging::Lock NoLock() { return {nullptr, std::fclose}; }

// Nothing if another process holds it.
std::optional<Staging::Lock> TryLock(const Path& path) {
  Staging::Lock lock(std::fopen(path.c_str(), "ae"), std::fclose);
  if (lock && ::flock(::fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return std::nullopt;
  }
  return lock;
}

}  // namespace

absl::StatusOr<Staging> Staging::Claim(const Path& out, int64_t part) {
  RETURN_IF_ERROR(CheckIsNewFolder(out));
  Staging staging(Absolute(out).concat(".partial"), NoLock());
  if (const absl::Status made = MakeFolders(staging.data()); !made.ok()) {
    return BadInput("cannot write to %s (%s). Choose another folder.", out.string(),
                    made.message());
  }
  std::optional<Lock> lock = TryLock(staging.FileOf(part, "lock"));
  if (!lock) {
    return BadInput("another `drover prepare` is writing %s. Wait for it, or choose another --out.",
                    out.string());
  }
  staging.lock_ = *std::move(lock);
  return staging;
}

Path Staging::FileOf(int64_t part, std::string_view kind) const {
  return folder_ / absl::StrCat(kPrefix, part, ".", kind);
}

std::optional<PartProgress> Staging::Load(int64_t part) const {
  const absl::StatusOr<std::string> bytes = ReadFile(FileOf(part, "progress"));
  const size_t digits = ChecksumOf("").size();
  if (!bytes.ok() || bytes->size() < digits) return std::nullopt;
  const std::string_view message = std::string_view(*bytes).substr(digits);
  PartProgress progress;
  if (!bytes->starts_with(ChecksumOf(message)) || !progress.ParseFromString(message)) {
    return std::nullopt;
  }
  return progress;
}

bool Staging::HasOtherParts() const {
  return std::ranges::any_of(
      ListFolder(folder_).value_or(std::vector<Path>()), [](const Path& entry) {
        const std::string name = entry.filename().string();
        return name.starts_with(kPrefix) && !name.starts_with(absl::StrCat(kPrefix, "0."));
      });
}

absl::Status Staging::Save(int64_t part, const PartProgress& progress) const {
  const std::string message = progress.SerializeAsString();
  return WriteFileAtomically(FileOf(part, "progress"), ChecksumOf(message) + message);
}

Staging::Lock Staging::TakeTurnToJoin() const {
  for (const Stopwatch waited; waited.seconds() < kLongestJoinSeconds; SleepFor(0.05)) {
    if (std::optional<Lock> lock = TryLock(FileOf(0, "join"))) return *std::move(lock);
  }
  return NoLock();
}

void Staging::Remove() const {
  for (const Path& entry : ListFolder(folder_).value_or(std::vector<Path>())) {
    if (entry == data() || entry.filename().string().starts_with(kPrefix)) {
      RemoveRecursively(entry).IgnoreError();
    }
  }
  ::rmdir(folder_.c_str());
}

}  // namespace drover
