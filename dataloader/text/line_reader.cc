#include "dataloader/text/line_reader.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

using namespace std::string_view_literals;

constexpr int kBufferBytes = 1 << 17;

struct Signature {
  std::string_view magic;
  std::string_view problem;
};

constexpr std::string_view kUtf16 = "UTF-16. Convert it with: iconv -f UTF-16 -t UTF-8";
constexpr auto kUnsupported = std::to_array<Signature>({
    {"\xFF\xFE", kUtf16},
    {"\xFE\xFF", kUtf16},
    {"\x28\xB5\x2F\xFD", "compressed with zstd. Decompress it, or use gzip."},
    {"\xFD\x37\x7A\x58\x5A", "compressed with xz. Decompress it, or use gzip."},
    {"BZh91AY&SY", "compressed with bzip2. Decompress it, or use gzip."},
    {"PK\x03\x04", "a zip archive. Unpack it."},
    {"PAR1\x15"sv, "Parquet. Convert it to JSONL."},
});

}  // namespace

LineReader::LineReader(Path path, gzFile_s* file) : path_(std::move(path)), file_(file, &gzclose) {}

absl::StatusOr<LineReader> LineReader::Open(const Path& path) {
  gzFile file = gzopen(path.c_str(), "rbe");  // zlib passes a plain file through unchanged.
  if (file == nullptr) return FileError("open", path);
  gzbuffer(file, kBufferBytes);
  LineReader reader(path, file);
  RETURN_IF_ERROR(reader.Refill());
  for (const Signature& signature : kUnsupported) {
    if (reader.buffer_.starts_with(signature.magic)) {
      return BadInput("%s is %s", path.string(), signature.problem);
    }
  }
  return reader;
}

absl::Status LineReader::Refill() {
  buffer_.resize(kBufferBytes);
  const int count = gzread(file_.get(), buffer_.data(), kBufferBytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) return FileError("read", path_);
  if (count < 0 || error != Z_OK) {
    return Damaged("%s is a %s gzip file. Copy or download it again.", path_.string(),
                   error == Z_BUF_ERROR ? "truncated" : "damaged");
  }
  buffer_.resize(count);
  position_ = 0;
  return absl::OkStatus();
}

absl::StatusOr<bool> LineReader::Next() {
  line_.clear();
  while (true) {
    if (position_ == buffer_.size()) RETURN_IF_ERROR(Refill());
    if (buffer_.empty()) {
      if (line_.empty()) return false;
      break;
    }
    if (std::exchange(after_carriage_return_, false) && buffer_[position_] == '\n') {
      ++position_;
      continue;
    }
    const std::string_view rest = std::string_view(buffer_).substr(position_);
    const size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }) -
        rest.begin();
    line_ += rest.substr(0, length);
    position_ += length;
    if (length == rest.size()) continue;
    if (rest[length] == '\0') {
      return BadInput("%s:%d: a NUL byte, so this is not UTF-8 text. Convert or remove the file.",
                      path_.string(), line_number_ + 1);
    }
    after_carriage_return_ = buffer_[position_++] == '\r';
    break;
  }
  ++line_number_;
  RETURN_IF_ERROR(CleanLine());
  return true;
}

absl::Status LineReader::CleanLine() {
  if (const size_t bad = FindInvalidUtf8(line_); bad != std::string::npos) {
    return BadInput(
        "%s: byte %d of the line (0x%02X) is not UTF-8. Convert the file, for example "
        "with: iconv -f WINDOWS-1252 -t UTF-8",
        where(), bad + 1, static_cast<unsigned char>(line_[bad]));
  }
  absl::StrReplaceAll({{"\uFEFF", ""}}, &line_);
  return absl::OkStatus();
}

std::string LineReader::where() const { return absl::StrCat(path_.string(), ":", line_number_); }

int64_t LineReader::bytes_read() const { return std::max<int64_t>(gzoffset(file_.get()), 0); }

}  // namespace drover
