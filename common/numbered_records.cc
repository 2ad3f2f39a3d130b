#include "common/numbered_records.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "absl/strings/numbers.h"

namespace drover {

namespace {

constexpr int kMaxRecords = 1'000'000'000;

// Returns the highest number in the folder's listing. A network file system's listing may be stale,
// so callers also probe for the numbers after it. Listing the folder makes an NFS client forget
// which names it found absent there, so those probes reach the server.
int HighestListed(const NumberedRecords& records) {
  int highest = 0;
  for (const Path& entry : ListFolder(records.folder()).value_or(std::vector<Path>())) {
    int number = 0;
    if (absl::SimpleAtoi(entry.stem().string(), &number) && number < kMaxRecords &&
        entry == records.record(number) && Exists(entry)) {
      highest = std::max(highest, number);
    }
  }
  return highest;
}

}  // namespace

Path NumberedRecords::record(int number) const {
  return folder_ / (std::to_string(number) + ".json");
}

absl::StatusOr<int> NumberedRecords::Count() const {
  for (int count = HighestListed(*this);; ++count) {
    const Path next = record(count + 1);
    struct stat info{};
    if (::stat(next.c_str(), &info) == 0) continue;
    if (errno == ENOENT || errno == ENOTDIR) return count;
    return FileError("examine", next);
  }
}

int NumberedRecords::size() const {
  int count = HighestListed(*this);
  while (Exists(record(count + 1))) ++count;
  return count;
}

absl::Status NumberedRecords::Add(int number, std::string_view contents, bool owner_only) const {
  RETURN_IF_ERROR(MakeFolders(folder_));
  return CreateFileExclusively(record(number), contents, owner_only);
}

}  // namespace drover
