// Reads and writes manifests: protobuf messages stored as JSON, each with an int32
// `format_version`. From version 2 on, a file's first key is `self_checksum`, which covers the rest
// of the file.
#pragma once

#include <string>

#include "common/files.h"
#include "google/protobuf/message.h"

namespace drover {

// Returns `message` as indented JSON. Fields with a zero value are left out, unless `with_zeros`.
std::string ToJson(const google::protobuf::Message& message, bool with_zeros = false);

// Returns `message` in protobuf's text format on one line, so that it survives being passed through
// srun or mpirun.
std::string ToTextLine(const google::protobuf::Message& message);

// Returns the contents of the file that stores `manifest`. The caller sets format_version.
std::string ManifestText(const google::protobuf::Message& manifest);

// Writes `manifest` to `path`, atomically and durably. The caller sets format_version.
absl::Status WriteManifest(const Path& path, const google::protobuf::Message& manifest);

// Reads `path` into `manifest`, ignoring unknown keys. Returns NotFound if there is no such file,
// Damaged if it does not parse or match its checksum, and FailedPrecondition if its format is newer
// than `newest_version`.
absl::Status ParseManifest(const Path& path, int newest_version,
                           google::protobuf::Message& manifest);

template <typename Manifest>
absl::StatusOr<Manifest> ReadManifest(const Path& path, int newest_version) {
  Manifest manifest;
  RETURN_IF_ERROR(ParseManifest(path, newest_version, manifest));
  return manifest;
}

}  // namespace drover
