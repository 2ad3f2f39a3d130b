#include "coordinator/run/folder_id.h"

#include <sys/stat.h>

namespace drover {

FolderId IdOf(const RunDir& run) {
  FolderId id;
  id.set_path(Absolute(run.root()).string());
  struct stat info{};
  if (::stat(run.root().c_str(), &info) == 0) id.set_inode(info.st_ino);
  return id;
}

bool IsCopyOf(const FolderId& id, const RunDir& run) {
  const FolderId own = IdOf(run);
  return id.inode() != 0 && id.inode() != own.inode() && id.path() != own.path();
}

}  // namespace drover
