#include "dataloader/formats/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/format_detection.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/parquet.h"
#include "dataloader/formats/prose.h"
#include "dataloader/formats/table.h"
#include "dataloader/io/compression.h"
#include "dataloader/io/encoding.h"

namespace drover {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxCompressionDepth = 4;
constexpr int64_t kMaxExpansionRatio = 100;
constexpr int64_t kAlwaysAllowedBytes = 16 << 20;
constexpr size_t kSignatureBytes = 512;

// The magic number, at `offset` in a file, of a type that cannot be read, and what to tell the
// user.
struct Signature {
  std::string_view magic;
  std::string_view problem;
  size_t offset = 0;
};

constexpr auto kUnsupported = std::to_array<Signature>({
    {"PK\x03\x04", "a zip archive or an office document. Unpack it, or save it as CSV or text."},
    {"ustar\0"sv, "a tar archive. Unpack it.", 257},
    {"ustar  \0"sv, "a tar archive. Unpack it.", 257},
    {"7z\xBC\xAF", "a 7z archive. Unpack it."},
    {"\x04\x22\x4D\x18", "compressed with LZ4. Decompress it."},
    {"%PDF-", "a PDF. Extract its text."},
    {"ARROW1\0"sv, "an Arrow file. Save it as Parquet."},
    {"\xFF\xFF\xFF\xFF", "an Arrow file. Save it as Parquet."},
    {"<mediawiki", "a wiki's XML dump. Run WikiExtractor on it."},
    {"version https://git-lfs", "a Git LFS pointer, not the file itself. Run: git lfs pull"},
});

bool IsParquet(std::string_view head) { return head.starts_with("PAR1\x15"); }

// Returns `source` with every layer of compression undone. Returns BadInput if the contents are of
// a known type that is not text, such as a zip archive or a PDF.
absl::StatusOr<std::unique_ptr<BufferedSource>> Unpack(std::unique_ptr<BufferedSource> source,
                                                       const Path& path) {
  for (int depth = 0; depth <= kMaxCompressionDepth; ++depth) {
    ASSIGN_OR_RETURN(const std::string_view head, source->Peek(kSignatureBytes));
    if (std::unique_ptr<Filter> filter = MakeDecompressor(head)) {
      source = Filtered(std::move(source), std::move(filter));
      continue;
    }
    if (depth == 0 && head.size() < 10 && IsCompressedExtension(path.extension().string())) {
      return Damaged("a truncated archive, of only %d bytes. Copy or download it again.",
                     head.size());
    }
    for (const auto& [magic, problem, offset] : kUnsupported) {
      if (offset < head.size() && head.substr(offset).starts_with(magic)) {
        return BadInput("this is %s", problem);
      }
    }
    if (IsParquet(head) && (depth > 0 || SizeIfKnown(path) == 0)) {
      return BadInput("Parquet cannot be read from a pipe or an archive. Give the file itself.");
    }
    return source;
  }
  return BadInput("it is compressed more than %d times over, which is the limit. Decompress it.",
                  kMaxCompressionDepth);
}

// Passes on the decompressed bytes of a file, and fails once they are more than CheckExpansion
// allows. `*stored` is the running count of compressed bytes read.
class LimitedSource final : public ByteSource {
 public:
  LimitedSource(std::unique_ptr<ByteSource> source, std::shared_ptr<const int64_t> stored)
      : source_(std::move(source)), stored_(std::move(stored)) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    ASSIGN_OR_RETURN(const size_t count, source_->Read(buffer));
    expanded_ += static_cast<int64_t>(count);
    RETURN_IF_ERROR(CheckExpansion(*stored_, expanded_));
    return count;
  }

 private:
  std::unique_ptr<ByteSource> source_;
  std::shared_ptr<const int64_t> stored_;
  int64_t expanded_ = 0;
};

std::string ExtensionOfContents(Path path) {
  while (IsCompressedExtension(path.extension().string())) path = path.stem();
  return absl::AsciiStrToLower(path.extension().string());
}

}  // namespace

absl::Status CheckExpansion(int64_t stored, int64_t expanded) {
  if (expanded <= std::max(kAlwaysAllowedBytes, kMaxExpansionRatio * stored)) {
    return absl::OkStatus();
  }
  return BadInput(
      "it expands to more than %d MiB and %d times its size, which is the limit. If that is no "
      "mistake, save it as plain CSV or JSONL.",
      kAlwaysAllowedBytes >> 20, kMaxExpansionRatio);
}

std::string NameOfInput(const Path& path) {
  return path == kStandardInput ? "standard input" : path.string();
}

int64_t SizeIfKnown(const Path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  return error || path == kStandardInput ? 0 : static_cast<int64_t>(size);
}

absl::StatusOr<TextFile> TextFile::Open(const Path& path, const ReadOptions& options,
                                        Expansion expansion, ProgressSink on_progress) {
  const int descriptor = path == kStandardInput ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError("open", path);
  const auto stored = std::make_shared<int64_t>(0);
  const auto count = [on_progress, stored](size_t bytes) {
    on_progress(*stored += static_cast<int64_t>(bytes));
  };
  auto source = Unpack(std::make_unique<BufferedSource>(ReadDescriptor(descriptor, count)), path);
  if (!source.ok()) return Annotate(source.status(), NameOfInput(path));

  TextFile file(path, std::move(on_progress));
  const std::string extension = ExtensionOfContents(path);
  if (IsParquet((*source)->Peek(0).value_or("")) || options.format == Format::kParquet ||
      path.extension() == ".parquet") {
    file.format_ = Format::kParquet;
    return file;
  }
  if (expansion == Expansion::kLimited) {
    source = std::make_unique<BufferedSource>(
        std::make_unique<LimitedSource>(*std::move(source), stored));
  }
  source = AsUtf8(*std::move(source), options.encoding);
  if (!source.ok()) return Annotate(source.status(), NameOfInput(path));
  file.lines_ = std::make_unique<LineReader>(NameOfInput(path), *std::move(source));
  ASSIGN_OR_RETURN(file.head_, file.lines_->PeekHead());
  file.format_ = options.format != Format::kAuto ? options.format
                                                 : DetectFormat(file.head_, options, extension);
  return file;
}

absl::Status TextFile::Read(Documents& documents) {
  switch (format_) {
    case Format::kParquet:
      return ReadParquet(path_, documents, [&, size = SizeIfKnown(path_)](double share) {
        on_progress_(static_cast<int64_t>(share * static_cast<double>(size)));
      });
    case Format::kJsonl:
      return ReadJsonLines(*lines_, documents, JsonDocuments(documents));
    case Format::kJson:
      return ReadJsonValues(*lines_, documents, JsonDocuments(documents));
    case Format::kCsv:
    case Format::kTsv:
      return ReadTable(
          DetectDialect(head_, documents.options(), format_ == Format::kTsv ? '\t' : ','), *lines_,
          documents);
    default:
      return ReadProse(format_, *lines_, documents);
  }
}

}  // namespace drover
