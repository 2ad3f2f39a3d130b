// Random access to a file whose every read is checked against its recorded contents.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/ranges.h"

namespace drover {

// A read-only file that is verified in full when it is opened, and again in each part that is read
// later. For that it keeps the file open, and holds a hash of every block in memory. Thread-safe.
class VerifiedFile {
 public:
  // Opens `path` and reads all of it into `contents`. Returns Damaged unless its size and checksum
  // match `expected`.
  static absl::StatusOr<VerifiedFile> Open(const Path& path, const FileDigest& expected,
                                           std::string& contents);

  // Returns the range `bytes`, which must lie within the file. Returns Damaged if those bytes have
  // changed since Open, or if the file has been truncated.
  absl::StatusOr<std::string> Read(Range bytes) const;

 private:
  // Overwrites all of `buffer` with the file's bytes from `offset` on.
  absl::Status Fill(int64_t offset, std::string& buffer) const;
  absl::Status ChangedError() const;

  Path path_;
  std::shared_ptr<std::FILE> file_;
  int64_t size_ = 0;
  std::vector<uint64_t> block_hashes_;
};

}  // namespace drover
