#include "dataloader/formats/wet.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Parses the records of one file. Only its Content-Length ends a record, because a page may itself
// have lines that look like headers.
class WetParser {
 public:
  WetParser(const LineReader& lines, Documents& documents) : lines_(lines), documents_(documents) {}

  absl::Status ParseLine() {
    if (state_ == State::kHeaders) return ParseHeader();
    if (state_ == State::kContent) {
      if (lines_.offset() - content_start_ < length_) return ParseContent();
      EndRecord();
    }
    const std::string_view line = Trim(lines_.text());
    if (line.empty()) return absl::OkStatus();
    if (!OpensWarcRecord(line)) return WrongLength();
    state_ = State::kHeaders;
    type_.clear();
    length_ = -1;
    return absl::OkStatus();
  }

  absl::Status Finish() {
    if (state_ == State::kBetweenRecords) return absl::OkStatus();
    if (state_ == State::kHeaders || lines_.next_offset() - content_start_ < length_) {
      return Damaged(
          "%s: the file ends within a WARC record, so it was cut short or its line ends were "
          "changed. Copy or download it again.",
          lines_.where());
    }
    EndRecord();
    return absl::OkStatus();
  }

 private:
  enum class State : uint8_t { kBetweenRecords, kHeaders, kContent };

  absl::Status ParseHeader() {
    if (lines_.text().empty()) return StartContent();
    const std::pair<std::string_view, std::string_view> header =
        absl::StrSplit(lines_.text(), absl::MaxSplits(':', 1));
    if (absl::EqualsIgnoreCase(header.first, "WARC-Type")) {
      type_ = absl::AsciiStrToLower(absl::StripAsciiWhitespace(header.second));
    } else if (absl::EqualsIgnoreCase(header.first, "Content-Length") &&
               !absl::SimpleAtoi(header.second, &length_)) {
      length_ = -1;
    }
    return absl::OkStatus();
  }

  absl::Status StartContent() {
    if (type_.empty() || length_ < 0) {
      return Damaged(
          "%s: the headers of a WARC record end without WARC-Type or Content-Length. Copy or "
          "download the file again.",
          lines_.where());
    }
    if (type_ == "response" || type_ == "resource") {
      return BadInput(
          "%s: a WARC %s record, which holds a page as it was fetched and not its text. Give the "
          "crawl's WET files, or extract the text.",
          lines_.where(), type_);
    }
    state_ = State::kContent;
    content_start_ = lines_.next_offset();
    return absl::OkStatus();
  }

  absl::Status ParseContent() {
    if (lines_.offset() + std::ssize(lines_.text()) - content_start_ > length_)
      return WrongLength();
    if (type_ != "conversion") return absl::OkStatus();
    const absl::Status bytes = lines_.CheckBytes();
    return bytes.ok() ? documents_.Add(lines_.text()) : documents_.Reject(bytes);
  }

  void EndRecord() {
    state_ = State::kBetweenRecords;
    if (type_ == "conversion") {
      documents_.EndRecord();
    } else if (type_ != "warcinfo") {  // That record is the header of the file.
      documents_.CountDropped("other_warc_records");
    }
  }

  absl::Status WrongLength() const {
    return Damaged(
        "%s: text outside the Content-Length of any WARC record. The file was edited, or its line "
        "ends or encoding were changed. Give it as it was downloaded, without --encoding.",
        lines_.where());
  }

  const LineReader& lines_;
  Documents& documents_;
  State state_ = State::kBetweenRecords;
  // The current record's WARC-Type and Content-Length, and the offset of its content in the file.
  std::string type_;
  int64_t length_ = -1;
  int64_t content_start_ = 0;
};

}  // namespace

bool OpensWarcRecord(std::string_view line) {
  double version = 0;
  return line.starts_with("WARC/") && absl::SimpleAtod(line.substr(5), &version);
}

absl::Status ReadWet(LineReader& lines, Documents& documents) {
  WetParser parser(lines, documents);
  RETURN_IF_ERROR(lines.ForEach([&] { return parser.ParseLine(); }));
  return parser.Finish();
}

}  // namespace drover
