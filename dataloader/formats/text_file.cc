#include "dataloader/formats/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/format_detection.h"
#include "dataloader/formats/json_documents.h"
#include "dataloader/formats/megatron.h"
#include "dataloader/formats/parquet.h"
#include "dataloader/formats/prose.h"
#include "dataloader/formats/table.h"
#include "dataloader/formats/wet.h"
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
    {"FEA1\0"sv, "a Feather file of version 1. Save it as Parquet."},
    {"MMIDIDX\0"sv, "a Megatron index. Give it uncompressed, as NAME.idx beside NAME.bin."},
    {"TNTIDX\0"sv, "a Megatron index of the old lazy kind. Make it with --dataset-impl mmap."},
    {"<mediawiki", "a wiki's XML dump. Run WikiExtractor on it."},
    {"version https://git-lfs", "a Git LFS pointer, not the file itself. Run: git lfs pull"},
});

// Returns kParquet or kArrow if a file that starts with `head` is one.
std::optional<Format> DetectColumnar(std::string_view head) {
  if (head.starts_with("ARROW1\0"sv) || head.starts_with("\xFF\xFF\xFF\xFF")) return Format::kArrow;
  // After the magic number comes a page header or, if that is encrypted, its length in four bytes.
  const bool is_parquet = head.size() >= 8 &&
                          (head.starts_with("PAR1") || head.starts_with("PARE")) &&
                          (head[4] == '\x15' || head[7] == '\0');
  return is_parquet ? std::optional(Format::kParquet) : std::nullopt;
}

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
    if (DetectColumnar(head) && (depth > 0 || SizeIfKnown(path) == 0)) {
      return BadInput("%s cannot be read from a pipe or an archive. Give the file itself.",
                      DetectColumnar(head) == Format::kArrow ? "Arrow" : "Parquet");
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

// Returns the format in which to parse a file of lines.
Format ChooseFormat(const LineReader::Head& head, const ReadOptions& options,
                    std::string_view extension) {
  if (options.format == Format::kAuto) return DetectFormat(head, options, extension);
  if (options.format != Format::kWikiText) return options.format;
  // The lines of WikiText may be the records of JSON or the rows of a table.
  const Format detected = DetectFormat(head, options, extension);
  const bool has_records = detected == Format::kJson || detected == Format::kJsonl ||
                           extension == ".csv" || extension == ".tsv";
  return has_records ? detected : Format::kWikiText;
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
  if (IsMegatronData(path)) {
    return BadInput(
        "%s holds Megatron's token ids, which only `drover prepare` reads. Give the text.",
        path.string());
  }
  if (options.format == Format::kMegatron) {
    return BadInput("%s is not one of a Megatron pair, NAME.bin and NAME.idx. Leave out --format.",
                    NameOfInput(path));
  }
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
  const std::string& extension = file.extension_ = ExtensionOfContents(path);
  const std::optional<Format> columnar = DetectColumnar((*source)->Peek(0).value_or(""));
  if (columnar || IsColumnar(options.format) || path.extension() == ".parquet" ||
      path.extension() == ".arrow") {
    file.format_ = columnar.value_or(Format::kParquet);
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
  if (extension == ".bin" && !options.skip_bad &&
      std::ranges::any_of(file.head_.lines,
                          [](auto& line) { return line.find('\0') < line.size(); })) {
    return BadInput(
        "%s is not text. If it holds Megatron's token ids, put its index %s beside it, and leave "
        "both uncompressed.",
        path.string(), MegatronIndexOf(path).string());
  }
  file.format_ = ChooseFormat(file.head_, options, extension);
  return file;
}

absl::Status TextFile::Read(Documents& documents) {
  RETURN_IF_ERROR(Parse(documents));
  return documents.Flush();
}

absl::Status TextFile::Parse(Documents& documents) {
  switch (format_) {
    case Format::kParquet:
    case Format::kArrow:
      return ReadParquet(path_, documents, [&, size = SizeIfKnown(path_)](double share) {
        on_progress_(static_cast<int64_t>(share * static_cast<double>(size)));
      });
    case Format::kJsonl:
    case Format::kJson:
      return ReadJsonDocuments(format_, *lines_, documents);
    case Format::kConll:
      return BadInput("--format conll is for tagged words, not for a corpus. Leave it out.");
    case Format::kWet:
      return ReadWet(*lines_, documents);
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
