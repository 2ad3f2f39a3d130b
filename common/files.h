// Reading and durably writing files. Every error names the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/checksum.h"
#include "common/status.h"

namespace drover {

using Path = std::filesystem::path;

template <typename Range>
std::string_view AsBytes(const Range& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

// "cannot ACTION PATH: reason", from errno. A lasting cause, such as a missing file or a full disk,
// has its usual code. Any other is Aborted: the storage is in trouble, and may recover.
absl::Status FileError(std::string_view action, const Path& path);

// Both are also false if `path` cannot be examined just now.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

// Absolute, with links resolved as far as the path exists, and no trailing slash.
Path Absolute(const Path& path);

// PATH.partial-N with a random N, for work that takes the name `path` once it is whole.
Path UniquePartialPath(const Path& path);

// The entries of `folder`, sorted by name.
absl::StatusOr<std::vector<Path>> ListFolder(const Path& folder);

// Neither is an error if there is nothing to do.
absl::Status MakeFolders(const Path& folder);
absl::Status RemoveRecursively(const Path& path);

// Copies the files directly in `from` into `to`, creating it if need be. Folders are left out.
absl::Status CopyFiles(const Path& from, const Path& to);

// Renames, then syncs the new parent so that the name survives a power cut.
absl::Status RenameDurably(const Path& from, const Path& to);

// Refuses a file of more than `limit` bytes. Text, weights and shards are streamed or mapped
// instead.
absl::StatusOr<std::string> ReadFile(const Path& path, int64_t limit = 256 << 20);

// Readers see the old contents or the new, never a part. It goes through PATH.partial, so of two
// processes that write `path` at once, one may fail.
absl::Status WriteFileAtomically(const Path& path, std::string_view contents);

// The same without waiting for the disk, for what need not survive a power cut.
absl::Status WriteFileLightly(const Path& path, std::string_view contents);

// The file appears whole or not at all. Of several processes that try, on any hosts, one succeeds
// and the rest get AlreadyExists.
absl::Status CreateFileExclusively(const Path& path, std::string_view contents,
                                   bool owner_only = false);

// The room left on the file system that holds `path`. Quotas are not counted.
absl::StatusOr<int64_t> FreeBytes(const Path& path);

// Makes a file of that size and removes it. ResourceExhausted if the disk or a quota is full.
absl::Status TryToFit(const Path& path, int64_t bytes);

// What a manifest records of a file in order to recognise damage.
struct FileDigest {
  int64_t bytes = 0;
  std::string checksum;
};

// Writes one file from start to end. Without Close, a failure to write the last bytes goes unseen.
class FileWriter {
 public:
  enum class Mode : uint8_t {
    kReplace,
    kAppend,
    kNewPrivate,  // Readable by its owner alone. The file must not exist.
  };

  static absl::StatusOr<FileWriter> Open(const Path& path, Mode mode = Mode::kReplace);

  absl::Status Write(std::string_view bytes);

  // Makes the bytes so far visible to other processes.
  absl::Status Flush();

  // Puts them on the disk.
  absl::Status Sync();

  // Syncs and closes. The digest covers what this object wrote.
  absl::StatusOr<FileDigest> Close() &&;

 private:
  FileWriter(Path path, std::FILE* file) : path_(std::move(path)), file_(file, &std::fclose) {}

  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Checksum checksum_;
  int64_t bytes_ = 0;
};

// A read-only view of a whole file. Copies share the mapping, which holds no file descriptor.
class MappedFile {
 public:
  static absl::StatusOr<MappedFile> Open(const Path& path);

  // Also returns DataLoss unless the contents match `expected`.
  static absl::StatusOr<MappedFile> OpenVerified(const Path& path, const FileDigest& expected);

  std::string_view bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<char> data_;
  size_t size_ = 0;
};

// The cheap half of OpenVerified: DataLoss if the file is missing or has another size.
absl::Status CheckFileSize(const Path& path, int64_t expected_bytes);

}  // namespace drover
