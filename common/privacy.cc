#include "common/privacy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace drover {
namespace {

// Returns the group that a new file at `destination` would get.
gid_t GroupOfNewFiles(Path destination) {
  struct stat info{};
  while (::stat(destination.c_str(), &info) != 0 && destination.has_relative_path()) {
    destination = destination.parent_path();
  }
  return (info.st_mode & S_ISGID) != 0 ? info.st_gid : ::getegid();
}

// Returns the umask bits that exclude every user who lacks `access` to `path`, given that new files
// belong to `group`. `access` is S_IROTH for a file, or S_IXOTH for a folder.
mode_t MaskFor(const Path& path, mode_t access, gid_t group) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0) return 0;  // The code that opens the file reports this.
  const bool others_may = (info.st_mode & access) != 0;
  const bool group_may = (info.st_mode & (access << 3)) != 0;
  if (others_may && group_may) return 0;
  return group_may && info.st_gid == group ? S_IRWXO : S_IRWXG | S_IRWXO;
}

bool IsAncestorOf(const Path& folder, const Path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

void RestrictOutputToReadersOf(const std::vector<Path>& sources, const Path& destination) {
  const Path target = Absolute(destination);
  const gid_t group = GroupOfNewFiles(target);
  mode_t mask = 0;
  std::set<Path> folders_seen;
  for (const Path& source : sources) {
    const Path file = Absolute(source);
    mask |= MaskFor(file, S_IROTH, group);
    for (Path folder = file.parent_path();
         !IsAncestorOf(folder, target) && folders_seen.insert(folder).second;
         folder = folder.parent_path()) {
      mask |= MaskFor(folder, S_IXOTH, group);
    }
  }
  ::umask(::umask(S_IRWXG | S_IRWXO) | mask);
}

}  // namespace drover
