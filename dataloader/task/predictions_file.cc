#include "dataloader/task/predictions_file.h"

#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "dataloader/task/fields.h"

namespace drover {
namespace {

namespace fs = std::filesystem;

// The file's checksum is kept in this extended attribute, since JSON Lines has no place for one.
constexpr const char* kChecksumAttribute = "user.drover.checksum";

bool IsStandardOutput(const Path& path) { return path == "/dev/stdout"; }

bool IsStream(const Path& path) {
  std::error_code error;
  return IsStandardOutput(path) || fs::is_fifo(path, error) || fs::is_character_file(path, error);
}

// Whether `line` has the keys of a prediction as Drover writes it, and no others.
bool IsPrediction(std::string_view line) {
  constexpr std::array kKeys = {"id",      "prediction",  "label",
                                "answers", "probability", "no_answer_margin",
                                "rank",    "start",       "end"};
  if (!line.starts_with(R"({"id":")")) return false;
  const std::vector<std::string> keys =
      FieldNames(Json::parse(line, nullptr, /*allow_exceptions=*/false));
  return keys.size() > 2 && keys[1] == kKeys[1] &&
         std::ranges::all_of(keys, [&](auto& key) { return std::ranges::count(kKeys, key) > 0; });
}

// Whether the file's contents differ from its recorded checksum. False if it has no checksum, as on
// a file system without extended attributes.
bool WasEdited(const Path& path, std::string_view contents) {
  std::string recorded = ChecksumOf("");
  return ::getxattr(path.c_str(), kChecksumAttribute, recorded.data(), recorded.size()) > 0 &&
         recorded != ChecksumOf(contents);
}

}  // namespace

absl::Status CheckPredictionsPath(const Path& path) {
  if (IsStream(path)) return absl::OkStatus();
  if (IsFolder(path) || !IsFolder(Absolute(path).parent_path())) {
    return BadInput("--predictions is %s. Name a file of its own, in a folder that exists.",
                    path.string());
  }
  if (!Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  const auto lines = absl::StrSplit(file.bytes(), '\n', absl::SkipEmpty());
  if (file.bytes().empty() ||
      (std::all_of(lines.begin(), lines.end(), IsPrediction) && !WasEdited(path, file.bytes()))) {
    return absl::OkStatus();
  }
  return BadInput(
      "%s exists, and is not a file of predictions as Drover wrote it. Drover overwrites nothing "
      "else: move it, or choose another --predictions.",
      path.string());
}

absl::Status WritePredictions(const Path& path, std::span<const Json> predictions) {
  RETURN_IF_ERROR(CheckPredictionsPath(path));
  std::string lines;
  for (const Json& prediction : predictions) absl::StrAppend(&lines, Dump(prediction), "\n");
  if (IsStandardOutput(path)) {
    absl::PrintF("%s", lines);
    return absl::OkStatus();
  }
  if (IsStream(path)) {
    ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(path, FileWriter::Mode::kAppend));
    RETURN_IF_ERROR(writer.Write(lines));
    return writer.Flush();
  }
  const Path partial = UniquePartialPath(Absolute(path));
  const absl::Cleanup remove = [&] { RemoveRecursively(partial).IgnoreError(); };
  ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(partial));
  RETURN_IF_ERROR(writer.Write(lines));
  ASSIGN_OR_RETURN(const FileDigest digest, std::move(writer).Close());
  ::setxattr(partial.c_str(), kChecksumAttribute, digest.checksum.data(), digest.checksum.size(),
             0);
  return RenameDurably(partial, Absolute(path));
}

}  // namespace drover
