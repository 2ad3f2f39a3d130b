#include "dataloader/verified_file.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>

namespace drover {
namespace {

// Reads are rounded out to whole blocks. A block is about the size of one long example, so that few
// extra bytes are read.
constexpr int64_t kBlockBytes = 1024;

uint64_t HashOfBlockAt(std::string_view bytes, int64_t offset) {
  const std::string_view block = bytes.substr(offset, kBlockBytes);
  return XXH3_64bits(block.data(), block.size());
}

}  // namespace

absl::StatusOr<VerifiedFile> VerifiedFile::Open(const Path& path, const FileDigest& expected,
                                                std::string& contents) {
  RETURN_IF_ERROR(CheckFileSize(path, expected.bytes));
  std::FILE* const opened = std::fopen(path.c_str(), "re");
  if (opened == nullptr) return FileError("open", path);
  VerifiedFile file;
  file.file_.reset(opened, [](std::FILE* owned) { std::fclose(owned); });
  file.path_ = path;
  file.size_ = expected.bytes;
  contents.resize(expected.bytes);
  RETURN_IF_ERROR(file.Fill(0, contents));
  if (ChecksumOf(contents) != expected.checksum) {
    return Damaged("%s is damaged: its checksum is not the recorded one", path.string());
  }
  for (int64_t offset = 0; offset < file.size_; offset += kBlockBytes) {
    file.block_hashes_.push_back(HashOfBlockAt(contents, offset));
  }
  return file;
}

absl::StatusOr<std::string> VerifiedFile::Read(Range bytes) const {
  const int64_t begin = bytes.begin / kBlockBytes * kBlockBytes;
  const int64_t end = std::min((bytes.end + kBlockBytes - 1) / kBlockBytes * kBlockBytes, size_);
  std::string blocks(end - begin, '\0');
  RETURN_IF_ERROR(Fill(begin, blocks));
  for (int64_t offset = begin; offset < end; offset += kBlockBytes) {
    if (HashOfBlockAt(blocks, offset - begin) != block_hashes_[offset / kBlockBytes]) {
      return ChangedError();
    }
  }
  blocks.resize(bytes.end - begin);
  blocks.erase(0, bytes.begin - begin);
  return blocks;
}

absl::Status VerifiedFile::Fill(int64_t offset, std::string& buffer) const {
  for (int64_t done = 0; done < std::ssize(buffer);) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pread(::fileno(file_.get()), &buffer[done], buffer.size() - done, offset + done));
    if (count < 0) return FileError("read", path_);
    if (count == 0) return ChangedError();
    done += count;
  }
  return absl::OkStatus();
}

absl::Status VerifiedFile::ChangedError() const {
  return Damaged("%s is damaged: it was changed or cut short while in use", path_.string());
}

}  // namespace drover
