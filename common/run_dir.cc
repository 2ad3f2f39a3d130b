#include "common/run_dir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <utility>

namespace drover {

// Identifies a run directory by the inode of its attempts/ folder. A copy of the run has another
// inode, and emptying the run directory removes the folder.
struct RunDir::Identity {
  Identity() = default;
  Identity(const Identity&) = delete;
  Identity& operator=(const Identity&) = delete;
  ~Identity() {
    if (descriptor >= 0) ::close(descriptor);
  }

  std::mutex mutex;
  int descriptor = -1;  // Held open, so that no other folder can reuse the inode.
  std::pair<dev_t, ino_t> inode;
};

RunDir::RunDir(Path root) : root_(std::move(root)), identity_(std::make_shared<Identity>()) {}

bool RunDir::exists() const {
  if (IsFolder(attempts().folder())) return true;
  return std::ranges::any_of(
      ListFolder(checkpoints()).value_or(std::vector<Path>()), [](const Path& folder) {
        return Exists(folder / "manifest.json") && Exists(folder / "rank-00000.safetensors");
      });
}

void RunDir::RememberIdentity() const {
  const std::scoped_lock lock(identity_->mutex);
  if (identity_->descriptor >= 0) return;
  const int descriptor = ::open(attempts().folder().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat info{};
  if (::fstat(descriptor, &info) != 0) {
    ::close(descriptor);
    return;
  }
  identity_->descriptor = descriptor;
  identity_->inode = {info.st_dev, info.st_ino};
}

absl::Status RunDir::CheckNotMoved() const {
  std::unique_lock lock(identity_->mutex);
  if (identity_->descriptor < 0) return absl::OkStatus();
  const std::pair<dev_t, ino_t> remembered = identity_->inode;
  lock.unlock();

  struct stat info{};
  // Any other error from stat proves nothing, so it is ignored. If the storage is failing, the next
  // write reports that.
  const bool gone = ::stat(attempts().folder().c_str(), &info) == 0
                        ? std::pair(info.st_dev, info.st_ino) != remembered
                        : errno == ENOENT || errno == ENOTDIR;
  if (!gone) return absl::OkStatus();
  return Superseded(
      "%s has been moved, replaced or deleted, so this process stops. To go on, train the run "
      "where it is now",
      root_.string());
}

Path RunDir::abandoned_checkpoint(int64_t step, int attempt) const {
  // A folder can be renamed only within its file system, and checkpoints/ may be a link to another.
  struct stat own{};
  struct stat linked{};
  const bool elsewhere = ::stat(root_.c_str(), &own) == 0 &&
                         ::stat(checkpoints().c_str(), &linked) == 0 && own.st_dev != linked.st_dev;
  return (elsewhere ? checkpoints() : root_) / "abandoned" /
         checkpoint(step).filename().concat(".attempt-" + std::to_string(attempt));
}

}  // namespace drover
