#pragma once

#include <cstdint>
#include <string>

#include "artifacts/hf/hub/http.h"
#include "common/files.h"

namespace drover {

struct RemoteFile {
  HubRequest request;
  std::string label;  // For messages.
  int64_t bytes = 0;
  std::string digest;  // In hexadecimal: its SHA-256, or its SHA-1 as a Git blob.
};

// Makes `path` a copy of `file`, unless it has that size already. It appears only when whole and
// verified. Until then the bytes are in PATH.incomplete, from where a later call goes on. Processes
// that give the same `lock` file take turns, where the file system has locks.
absl::Status Download(const RemoteFile& file, const Path& path, const Path& lock);

}  // namespace drover
