// Manifests are protobuf messages stored as JSON, each with an int32 `format_version`. From version
// 2 on, the first key is `self_checksum`, which covers the rest of the file.
#pragma once

#include <string>

#include "common/files.h"
#include "google/protobuf/message.h"

namespace drover {

// Numbers that are zero are left out, unless `with_zeros`.
std::string ToJson(const google::protobuf::Message& message, bool with_zeros = false);

// Protobuf's text format on one line, which passes whole through a launcher.
std::string ToTextLine(const google::protobuf::Message& message);

// The contents of the file that stores `manifest`. The caller sets format_version.
std::string ManifestText(const google::protobuf::Message& manifest);

// Atomically and durably. The caller sets format_version.
absl::Status WriteManifest(const Path& path, const google::protobuf::Message& manifest);

// Returns NotFound if there is no such file, DataLoss if it does not parse or match its checksum,
// and FailedPrecondition if its format is newer than `newest_version`. Unknown keys are ignored.
absl::Status ParseManifest(const Path& path, int newest_version,
                           google::protobuf::Message& manifest);

template <typename Manifest>
absl::StatusOr<Manifest> ReadManifest(const Path& path, int newest_version) {
  Manifest manifest;
  RETURN_IF_ERROR(ParseManifest(path, newest_version, manifest));
  return manifest;
}

}  // namespace drover
