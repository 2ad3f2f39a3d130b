#include "common/ledger.h"

#include <sys/stat.h>

#include <cerrno>
#include <string>

namespace drover {

Path Ledger::record(int number) const { return folder_ / (std::to_string(number) + ".json"); }

absl::StatusOr<int> Ledger::Count() const {
  for (int count = 0;; ++count) {
    const Path next = record(count + 1);
    struct stat info{};
    if (::stat(next.c_str(), &info) == 0) continue;
    if (errno == ENOENT || errno == ENOTDIR) return count;
    return FileError("examine", next);
  }
}

int Ledger::size() const {
  int count = 0;
  while (Exists(record(count + 1))) ++count;
  return count;
}

absl::Status Ledger::Add(int number, std::string_view contents, bool owner_only) const {
  RETURN_IF_ERROR(MakeFolders(folder_));
  return CreateFileExclusively(record(number), contents, owner_only);
}

}  // namespace drover
