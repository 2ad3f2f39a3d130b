#include "common/manifest_io.h"

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/text_format.h"

namespace drover {

namespace pb = google::protobuf;

namespace {

constexpr int kFirstVersionWithChecksum = 2;
constexpr std::string_view kChecksumStart = "{\n \"self_checksum\": \"";

int VersionOf(const pb::Message& manifest) {
  return manifest.GetReflection()->GetInt32(
      manifest, manifest.GetDescriptor()->FindFieldByName("format_version"));
}

// Returns a JSON object whose first key is the checksum of `rest`. `rest` is a JSON object without
// its opening brace.
std::string WithChecksum(std::string_view rest) {
  return absl::StrCat(kChecksumStart, ChecksumOf(rest), "\",", rest);
}

bool MatchesChecksum(std::string_view json) {
  const size_t rest_start = WithChecksum("").size();
  return json.size() > rest_start && json == WithChecksum(json.substr(rest_start));
}

}  // namespace

std::string ToJson(const pb::Message& message, bool with_zeros) {
  pb::json::PrintOptions options;
  options.always_print_fields_with_no_presence = with_zeros;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  CHECK_OK(pb::json::MessageToJsonString(message, &json, options));
  return json;
}

std::string ToTextLine(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

std::string ManifestText(const pb::Message& manifest) {
  const std::string json = ToJson(manifest);
  return VersionOf(manifest) < kFirstVersionWithChecksum ? json : WithChecksum(json.substr(1));
}

absl::Status WriteManifest(const Path& path, const pb::Message& manifest) {
  return WriteFileAtomically(path, ManifestText(manifest));
}

absl::Status ParseManifest(const Path& path, int newest_version, pb::Message& manifest) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(path));
  pb::json::ParseOptions options;
  // A file from a newer Drover may have unknown keys, and must still reach the version check.
  options.ignore_unknown_fields = true;
  if (const absl::Status parsed = pb::json::JsonStringToMessage(json, &manifest, options);
      !parsed.ok()) {
    return Damaged("%s is damaged: %s", path.string(), parsed.message());
  }
  const int version = VersionOf(manifest);
  absl::Status mismatch =
      Damaged("%s is damaged or was edited: it does not match its checksum", path.string());
  const bool has_checksum = json.starts_with(kChecksumStart);
  if (has_checksum && !MatchesChecksum(json)) return mismatch;
  if (version < 1) return Damaged("%s has no format_version, so it is not Drover's", path.string());
  if (version > newest_version) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s has format version %d, but this Drover reads up to %d. Upgrade Drover.",
                        path.string(), version, newest_version));
  }
  return has_checksum || version < kFirstVersionWithChecksum ? absl::OkStatus() : mismatch;
}

}  // namespace drover
