#include "common/yaml_parser.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <istream>
#include <streambuf>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr size_t kMaxYamlValueBytes = 1 << 20;
constexpr size_t kChunkBytes = 4096;

// Thrown from an event handler when a limit is exceeded, since only an exception can stop
// yaml-cpp's parser.
class YamlLimitError : public YAML::Exception {
 public:
  using YAML::Exception::Exception;
};

// Returns the size of `text` without the whitespace at its end. NUL bytes are skipped too, because
// they are half of each such character in UTF-16.
size_t SizeWithoutTrailingSpace(std::string_view text) {
  constexpr std::string_view kSpaceOrNul(" \t\r\n\0", 5);
  return std::min(text.size(), text.find_first_of(" \t\r\n", text.find_last_not_of(kSpaceOrNul)));
}

// Checks a document against the limits before any tree is built. It receives the parser's events,
// and is also the parser's input stream, so that it can limit read-ahead: the parser reads a whole
// bracketed list before it emits the list's first event.
class YamlLimitChecker final : public YAML::EventHandler, private std::streambuf {
 public:
  // The parser is not given the whitespace at the end, because yaml-cpp notices a quote that is
  // never closed only if the input ends within a line.
  explicit YamlLimitChecker(std::string& text)
      : text_(text), size_(SizeWithoutTrailingSpace(text)) {}

  // Parses the whole text, and throws YAML::Exception if it is malformed or exceeds a limit.
  void Check() {
    std::istream stream(this);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) {
    }
  }

  // Returns whether the input was cut off for exceeding the read-ahead limit. Any error from the
  // parser is then only a result of that.
  bool cut_short() const { return cut_short_; }
  const YAML::Mark& last_mark() const { return last_mark_; }

  // At a stray comma, the parser reports empty documents for ever, so refuse a document that starts
  // where the last one did.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == document_start_) throw YAML::Exception(mark, "unexpected text");
    document_start_ = mark.pos;
    ++documents_;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { Count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { OnValue(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    OnValue(mark);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    Descend(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    Descend(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  int_type underflow() override {
    const size_t count = std::min(kChunkBytes, size_ - read_);
    if (count > 0 && read_ - read_at_last_event_ > kMaxYamlValueBytes) cut_short_ = true;
    if (count == 0 || cut_short_) return traits_type::eof();
    char* const chunk = text_.data() + read_;
    read_ += count;
    setg(text_.data(), chunk, chunk + count);
    return traits_type::to_int_type(*chunk);
  }

  void Count(const YAML::Mark& mark) {
    if (cut_short_) throw YamlLimitError(mark, "");
    read_at_last_event_ = read_;
    last_mark_ = mark;
    if (++nodes_ > kMaxYamlNodes) {
      throw YamlLimitError(
          mark, absl::StrCat("a job may have at most ", kMaxYamlNodes, " keys and values"));
    }
  }

  void OnValue(const YAML::Mark& mark) {
    Count(mark);
    if (documents_ > 1) {
      throw YamlLimitError(mark, "a second YAML document starts here. Remove the '---' above it.");
    }
  }

  void Descend(const YAML::Mark& mark) {
    OnValue(mark);
    if (++depth_ > kMaxYamlDepth) {
      throw YamlLimitError(
          mark, absl::StrCat("a job may have at most ", kMaxYamlDepth, " levels of nesting"));
    }
  }

  std::string& text_;
  size_t size_;
  size_t read_ = 0;
  size_t read_at_last_event_ = 0;
  bool cut_short_ = false;
  YAML::Mark last_mark_;
  int document_start_ = -1;
  int documents_ = 0;
  int nodes_ = 0;
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<YAML::Node> ParseYaml(std::string text, const std::string& name, bool with_lines) {
  if (text.size() > kMaxYamlBytes) {
    return BadInput(
        "%s is larger than %d MiB, the limit for a job. Check that it is the right file.", name,
        kMaxYamlBytes >> 20);
  }
  // yaml-cpp does not take a CR alone for the end of a line.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  const auto where = [&](const YAML::Mark& mark) {
    return with_lines ? absl::StrCat(name, ":", mark.line + 1) : name;
  };
  YamlLimitChecker checker(text);
  absl::Status status;
  try {
    checker.Check();
    if (!checker.cut_short()) return YAML::Load(text);
  } catch (const YamlLimitError& error) {
    status = BadInput("%s: %s", where(error.mark), error.msg);
  } catch (const YAML::Exception& error) {
    status = error.msg == YAML::ErrorMsg::EOF_IN_SCALAR
                 ? BadInput(
                       "%s: not valid YAML: a quote that opens here or below is never closed. Add "
                       "the closing quote.",
                       where(checker.last_mark()))
                 : BadInput(
                       "%s: not valid YAML: %s. Check commas, quotes, brackets and indentation "
                       "(spaces, not tabs).",
                       where(error.mark), error.msg);
  }
  if (!checker.cut_short()) return status;
  return BadInput(
      "%s: what follows is a value, or brackets, of more than %d MiB, which is the limit. Check "
      "that it is the right file.",
      where(checker.last_mark()), kMaxYamlValueBytes >> 20);
}

}  // namespace drover
