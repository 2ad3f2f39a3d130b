#include "dataloader/prediction/chunks.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/json.h"

namespace drover {
namespace {

constexpr int kBytesPerItem = 128;
constexpr int kNumberDigits = 10;
// A chunk has up to one record of the greatest size, and answers can be far longer than their
// texts.
constexpr int64_t kMaxChunkBytes = INT32_MAX;

constexpr const char* kTexts = ".texts";
constexpr const char* kAnswers = ".answers";
constexpr const char* kErrorFile = "error.json";
constexpr const char* kMarkerFile = "README.drover";
constexpr const char* kMarkerText =
    "This folder has the saved work of `drover predict`. Run the same command to go on, or delete "
    "it.\n";

bool IsAnswers(const Path& file) { return file.extension() == kAnswers; }

}  // namespace

std::optional<TextChunk> Chunker::Add(const Item& item) {
  Item& own = *items_.add_items() = item;
  own.clear_where();
  absl::StrAppend(&checksum_input_, own.ByteSizeLong(), ":", own.SerializeAsString());
  own.set_where(item.where());
  const bool is_full = items_.items_size() >= max_items_ ||
                       std::ssize(checksum_input_) >= int64_t{max_items_} * kBytesPerItem;
  return is_full ? Flush() : std::nullopt;
}

std::optional<TextChunk> Chunker::Flush() {
  if (items_.items().empty()) return std::nullopt;
  const std::string checksum = ChecksumOf(settings_ + std::exchange(checksum_input_, ""));
  return TextChunk{.name = absl::StrFormat("%0*d-%s", kNumberDigits, chunks_++, checksum),
                   .items = std::exchange(items_, {})};
}

absl::StatusOr<ChunkFolder::Lock> ChunkFolder::Prepare() const {
  if (!Exists(root_) && ::mkdir(root_.c_str(), S_IRWXU) != 0) return FileError("create", root_);
  const absl::StatusOr<std::vector<Path>> files = ListFolder(root_);
  if (!files.ok() || (!files->empty() && !Exists(root_ / kMarkerFile))) {
    return BadInput("%s is in the way of the work in progress. Move it, or choose another --out.",
                    root_.string());
  }
  Lock marker(std::fopen((root_ / kMarkerFile).c_str(), "we"), &std::fclose);
  if (!marker || std::fputs(kMarkerText, marker.get()) < 0 || std::fflush(marker.get()) != 0) {
    return FileError("write", root_ / kMarkerFile);
  }
  if (::flock(::fileno(marker.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return BadInput(
        "another drover predict is working in %s. Wait for it, or choose another --out.",
        root_.string());
  }
  for (const Path& file : *files) {
    if (!IsAnswers(file) && file.filename() != kMarkerFile)
      RETURN_IF_ERROR(RemoveRecursively(file));
  }
  return marker;
}

void ChunkFolder::RemoveIfNoAnswers() const {
  const absl::StatusOr<std::vector<Path>> files = ListFolder(root_);
  if (files.ok() && std::ranges::none_of(*files, IsAnswers)) RemoveRecursively(root_).IgnoreError();
}

bool ChunkFolder::HasAnswers(const std::string& name) const {
  return Exists(root_ / (name + kAnswers));
}

absl::Status ChunkFolder::WriteTexts(const TextChunk& chunk) const {
  return WriteFileWithoutSync(root_ / (chunk.name + kTexts), chunk.items.SerializeAsString());
}

absl::StatusOr<LabelledItems> ChunkFolder::ReadTexts(const std::string& name) const {
  const Path file = root_ / (name + kTexts);
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, kMaxChunkBytes));
  if (LabelledItems items; items.ParseFromString(bytes)) return items;
  return Failure("%s is damaged. Run the same command again.", file.string());
}

absl::Status ChunkFolder::WriteAnswers(const std::string& name, const Answers& answers) const {
  RETURN_IF_ERROR(WriteFileAtomically(root_ / (name + kAnswers), answers.SerializeAsString()));
  return RemoveRecursively(root_ / (name + kTexts));
}

absl::StatusOr<Answers> ChunkFolder::ReadAnswers(const std::string& name, int64_t values) const {
  const Path file = root_ / (name + kAnswers);
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, kMaxChunkBytes));
  if (Answers answers; answers.ParseFromString(bytes) && answers.values_size() == values) {
    return answers;
  }
  RETURN_IF_ERROR(RemoveRecursively(file));
  return Failure("%s was damaged. Run the same command again.", file.string());
}

absl::StatusOr<std::vector<std::string>> ChunkFolder::Unanswered(int rank, int workers) const {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListFolder(root_));
  std::vector<std::string> names;
  for (const Path& file : files) {
    const std::string name = file.stem();
    if (int64_t number = 0; file.extension() == kTexts &&
                            absl::SimpleAtoi(name.substr(0, kNumberDigits), &number) &&
                            number % workers == rank) {
      names.push_back(name);
    }
  }
  return names;
}

void ChunkFolder::RecordError(const absl::Status& error) const {
  CreateFileExclusively(root_ / kErrorFile,
                        Dump({{"code", error.raw_code()}, {"message", error.message()}}))
      .IgnoreError();
}

absl::Status ChunkFolder::RecordedError() const {
  const Json error = ReadJsonObject(root_ / kErrorFile).value_or(Json::object());
  return {static_cast<absl::StatusCode>(ValueOr(error, "code", 0).value_or(0)),
          ValueOr<std::string>(error, "message", "").value_or("")};
}

}  // namespace drover
