#include "dataloader/formats/json_stream.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/json_parser.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Finds the end of one JSON value by tracking its brackets and strings. The value may arrive in
// several pieces.
class ValueScanner {
 public:
  // Scans the next piece of text, and returns how many of its bytes belong to the value.
  size_t Scan(std::string_view text) {
    size_t used = 0;
    for (; used < text.size() && !ended; ++used) {
      const char c = text[used];
      if (in_string_) {
        in_string_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
        ended = !in_string_ && depth_ == 0;
      } else if (c == '"') {
        in_string_ = true;
      } else if (c == '{' || c == '[') {
        too_deep |= ++depth_ > kMaxJsonDepth;
        ++values;
      } else if (c == ',' && depth_ > 0) {
        ++values;
        // The delimiter after a bare value, such as null or a number, is not part of the value.
      } else if (depth_ == 0 && (c == ',' || c == ']' || c == '}')) {
        ended = true;
        break;
      } else if (c == '}' || c == ']') {
        ended = --depth_ == 0;
      }
    }
    return used;
  }

  bool ended = false;
  bool too_deep = false;
  // The number of values nested in this one. An empty array or object counts twice.
  int64_t values = 0;

 private:
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

bool IsUtf8WithoutNul(std::string_view text) {
  return text.find('\0') == std::string_view::npos &&
         FindInvalidUtf8(text) == std::string_view::npos;
}

absl::Status TooDeep(std::string_view where) {
  return BadInput("%s: the record is nested more than %d deep, which is the limit. Remove it.",
                  where, kMaxJsonDepth);
}

bool IsTooDeep(std::string_view record) {
  if (std::ranges::count(record, '[') + std::ranges::count(record, '{') <= kMaxJsonDepth) {
    return false;
  }
  ValueScanner scanner;
  scanner.Scan(record);
  return scanner.too_deep;
}

// Collects the records of ReadJsonValues from lines, and passes on each when it is complete.
class ValueSplitter {
 public:
  ValueSplitter(const LineReader& lines, Rejections& rejections, const JsonSink& take)
      : lines_(lines), rejections_(rejections), take_(take) {}

  absl::Status ParseLine() {
    const bool is_clean = lines_.CheckBytes().ok();
    for (std::string_view text = lines_.text(); !text.empty();) {
      if (record_.empty() && IsBetweenRecords(text.front())) {
        text.remove_prefix(1);
        continue;
      }
      if (record_.empty()) line_ = lines_.number();
      // A stray closing bracket is a bad record by itself.
      const size_t used = std::max<size_t>(scanner_.Scan(text), record_.empty() ? 1 : 0);
      record_ += text.substr(0, used);
      if (!is_clean && !IsUtf8WithoutNul(text.substr(0, used)))
        problem_.Update(lines_.CheckBytes());
      text.remove_prefix(used);
      if (record_.size() > kMaxRecordBytes) return TooLarge(where());
      if (scanner_.too_deep) problem_.Update(TooDeep(where()));
      if (scanner_.ended || (!problem_.ok() && !rejections_.options().skip_bad)) {
        RETURN_IF_ERROR(TakeRecord());
      }
    }
    if (!record_.empty() && lines_.ends_line()) record_ += '\n';
    return absl::OkStatus();
  }

  absl::Status Finish() const {
    if (record_.empty() && !in_array_) return absl::OkStatus();
    return BadInput("%s: the file ends before the JSON does, so it was cut short. Copy it again.",
                    record_.empty() ? lines_.where() : where());
  }

 private:
  // Returns whether `c` is a comma, whitespace or a bracket of the top-level array.
  bool IsBetweenRecords(char c) {
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
      return true;
    }
    return c == ',' || absl::ascii_isspace(c);
  }

  absl::Status TakeRecord() {
    RETURN_IF_ERROR(problem_.ok() ? take_(record_, line_, [this] { return where(); })
                                  : rejections_.Reject(std::exchange(problem_, {})));
    record_.clear();
    scanner_ = {};
    ++number_;
    return absl::OkStatus();
  }

  std::string where() const {
    return absl::StrCat(lines_.name(), ":", line_, ", record ", number_);
  }

  const LineReader& lines_;
  Rejections& rejections_;
  const JsonSink& take_;
  bool in_array_ = false;
  ValueScanner scanner_;
  std::string record_;
  absl::Status problem_;
  int64_t line_ = 0;
  int64_t number_ = 1;
};

}  // namespace

size_t JsonValueLength(std::string_view text) { return ValueScanner().Scan(text); }

absl::Status CheckJsonFitsInMemory(std::string_view text) {
  ValueScanner scanner;
  scanner.Scan(text);
  if (scanner.too_deep) {
    return BadInput("it is nested more than %d deep, which is the limit.", kMaxJsonDepth);
  }
  if (scanner.values > kMaxJsonValues) {
    return BadInput("it has more than %d values, which is the limit.", kMaxJsonValues);
  }
  return absl::OkStatus();
}

absl::Status ReadJsonLines(LineReader& lines, Rejections& rejections, const JsonSink& take) {
  std::string record;
  absl::Status problem;
  return lines.ForEach([&]() -> absl::Status {
    if (lines.starts_line()) {
      record.clear();
    } else if (!problem.ok()) {
      return absl::OkStatus();  // Skip the rest of a rejected long line.
    }
    record += lines.text();
    problem = record.size() > kMaxRecordBytes ? TooLarge(lines.where()) : lines.CheckBytes();
    if (lines.ends_line() && IsTooDeep(record)) problem.Update(TooDeep(lines.where()));
    if (!problem.ok()) return rejections.Reject(problem);
    if (!lines.ends_line() || absl::StripAsciiWhitespace(record).empty()) return absl::OkStatus();
    return take(record, lines.number(), [&] { return lines.where(); });
  });
}

absl::Status ReadJsonValues(LineReader& lines, Rejections& rejections, const JsonSink& take) {
  ValueSplitter splitter(lines, rejections, take);
  RETURN_IF_ERROR(lines.ForEach([&] { return splitter.ParseLine(); }));
  return splitter.Finish();
}

}  // namespace drover
