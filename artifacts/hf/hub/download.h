// Resumable, checksummed downloads of single files.
#pragma once

#include <cstdint>
#include <string>

#include "artifacts/hf/hub/http.h"
#include "common/files.h"

namespace drover::hub {

// A file on a server, with the size and checksum that it must have.
struct RemoteFile {
  HttpRequest request;
  std::string label;  // The file's name in messages.
  int64_t bytes = 0;
  std::string digest;  // In hexadecimal: the file's SHA-256, or its SHA-1 as a Git blob.
};

// Downloads `file` to `path`, unless `path` already has the right size. `path` appears only when it
// is complete and verified. Until then the bytes are in PATH.incomplete, from which a later call
// resumes. Processes that pass the same `lock` file take turns, if the file system supports flock.
absl::Status Download(const RemoteFile& file, const Path& path, const Path& lock);

}  // namespace drover::hub
