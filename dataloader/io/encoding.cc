#include "dataloader/io/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/match.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

using namespace std::string_view_literals;

constexpr auto kByteOrderMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xEF\xBB\xBF", "UTF-8"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
});

constexpr size_t kBytesToJudge = 256 << 10;

// Other encodings hardly ever pass for UTF-8, and a folder may hold files of both kinds.
bool IsPlainlyUtf8(std::string_view head) {
  if (head.size() == kBytesToJudge) head = WithoutLastCharacter(head);
  return FindInvalidUtf8(head) == std::string_view::npos &&
         CountCharacters(head) < std::ssize(head) && head.find('\0') == std::string_view::npos;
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
  return encoding.empty() || absl::EqualsIgnoreCase(encoding, "UTF-8") ||
         absl::EqualsIgnoreCase(encoding, "UTF8");
}

class Recoder final : public Filter {
 public:
  Recoder(Converter converter, const std::string& encoding)
      : converter_(std::move(converter)), encoding_(encoding) {
    if (absl::StartsWithIgnoreCase(encoding, "UTF-16")) unit_ = 2;
    if (absl::StartsWithIgnoreCase(encoding, "UTF-32")) unit_ = 4;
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
      unused -= std::min(unit_, unused);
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
  size_t unit_ = 1;  // The bytes to pass over where the input is invalid.
};

}  // namespace

absl::Status CheckEncoding(const std::string& encoding) {
  return NamesUtf8(encoding) ? absl::OkStatus() : OpenConverter(encoding).status();
}

absl::StatusOr<std::unique_ptr<BufferedSource>> AsUtf8(std::unique_ptr<BufferedSource> source,
                                                       std::string encoding) {
  ASSIGN_OR_RETURN(const std::string_view head, source->Peek(encoding.empty() ? 4 : kBytesToJudge));
  const auto* mark =
      std::ranges::find_if(kByteOrderMarks, [&](auto m) { return head.starts_with(m.first); });
  if (mark != kByteOrderMarks.end()) encoding = mark->second;
  if (NamesUtf8(encoding) ||
      (mark == kByteOrderMarks.end() && IsPlainlyUtf8(head.substr(0, kBytesToJudge)))) {
    return source;
  }
  ASSIGN_OR_RETURN(Converter converter, OpenConverter(encoding));
  return Filtered(std::move(source), std::make_unique<Recoder>(std::move(converter), encoding));
}

}  // namespace drover
