#include "dataloader/io/encoding.h"

#include <iconv.h>
#include <simdutf.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/match.h"

namespace drover {
namespace {

constexpr size_t kMaxByteOrderMarkBytes = 4;

const char* IconvName(simdutf::encoding_type encoding) {
  switch (encoding) {
    case simdutf::UTF16_LE:
      return "UTF-16LE";
    case simdutf::UTF16_BE:
      return "UTF-16BE";
    case simdutf::UTF32_LE:
      return "UTF-32LE";
    case simdutf::UTF32_BE:
      return "UTF-32BE";
    default:
      return "UTF-8";
  }
}

absl::Status UnknownEncoding(std::string_view encoding) {
  return BadInput(
      "--encoding is '%s'. Give a name such as windows-1252, latin1, utf-16le, shift_jis, gb18030 "
      "or euc-kr.",
      encoding);
}

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

absl::StatusOr<Converter> OpenConverter(const std::string& encoding) {
  // A suffix such as //IGNORE would have iconv drop text silently.
  if (absl::StrContains(encoding, "//")) return UnknownEncoding(encoding);
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return UnknownEncoding(encoding);
  return Converter(converter, iconv_close);
}

bool NamesUtf8(std::string_view encoding) {
  return absl::EqualsIgnoreCase(encoding, "UTF-8") || absl::EqualsIgnoreCase(encoding, "UTF8");
}

// Converts to UTF-8, and writes the byte 0xFF for each code unit that iconv rejects.
class IconvFilter final : public Filter {
 public:
  IconvFilter(Converter converter, const std::string& encoding)
      : converter_(std::move(converter)), encoding_(encoding) {
    if (absl::StartsWithIgnoreCase(encoding, "UTF-16")) code_unit_bytes_ = 2;
    if (absl::StartsWithIgnoreCase(encoding, "UTF-32")) code_unit_bytes_ = 4;
  }

  absl::Status Convert(std::string_view& in, std::span<char>& out) override {
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    size_t unused = in.size();
    size_t room = out.size();
    if (iconv(converter_.get(), &from, &unused, &to, &room) == SIZE_MAX && errno == EILSEQ &&
        room > 0) {
      *to = '\xFF';
      --room;
      unused -= std::min(code_unit_bytes_, unused);
    }
    in.remove_prefix(in.size() - unused);
    out = out.last(room);
    return absl::OkStatus();
  }

  absl::Status CheckEnd(std::string_view unused) const override {
    if (unused.empty()) return absl::OkStatus();
    return Damaged("it ends within a character of %s, so it was cut short. Copy it again.",
                   encoding_);
  }

 private:
  Converter converter_;
  std::string encoding_;
  size_t code_unit_bytes_ = 1;
};

}  // namespace

absl::Status CheckEncoding(const std::string& encoding) {
  if (encoding.empty() || NamesUtf8(encoding)) return absl::OkStatus();
  return OpenConverter(encoding).status();
}

absl::StatusOr<std::unique_ptr<BufferedSource>> AsUtf8(std::unique_ptr<BufferedSource> source,
                                                       std::string encoding) {
  if (encoding.empty()) {
    ASSIGN_OR_RETURN(const std::string_view head, source->Peek(kMaxByteOrderMarkBytes));
    encoding = IconvName(simdutf::BOM::check_bom(head.data(), head.size()));
  }
  if (NamesUtf8(encoding)) return source;
  ASSIGN_OR_RETURN(Converter converter, OpenConverter(encoding));
  return Filtered(std::move(source), std::make_unique<IconvFilter>(std::move(converter), encoding));
}

}  // namespace drover
