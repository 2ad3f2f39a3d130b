#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/ranges.h"

namespace drover {

// A file that is verified whole when it is opened, and again in each part that is read later. For
// that it keeps a hash of every block, and a file descriptor. Thread-safe.
class VerifiedFile {
 public:
  // Returns DataLoss unless the file matches `expected`. `contents` receives all of it.
  static absl::StatusOr<VerifiedFile> Open(const Path& path, const FileDigest& expected,
                                           std::string& contents);

  // `bytes` must lie within the file. Returns DataLoss if they have changed or been cut off.
  absl::StatusOr<std::string> Read(Range bytes) const;

 private:
  absl::Status Fill(int64_t offset, std::string& buffer) const;
  absl::Status Changed() const;

  Path path_;
  std::shared_ptr<std::FILE> file_;
  int64_t size_ = 0;
  std::vector<uint64_t> block_hashes_;
};

}  // namespace drover
