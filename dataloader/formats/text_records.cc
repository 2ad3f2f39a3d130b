#include "dataloader/formats/text_records.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

absl::Status Emit(std::string text, const LineReader& lines, int64_t line,
                  const RecordHandler& handler) {
  Record record{.fields = Json::object(), .file = lines.name(), .line = line};
  record.fields["text"] = std::move(text);
  return handler.take(record);
}

absl::Status ReadLines(LineReader& lines, Rejections& rejections, const RecordHandler& handler) {
  std::string text;
  absl::Status problem;
  return lines.ForEach([&] {
    text += lines.text();
    problem.Update(lines.CheckBytes());
    if (text.size() > kMaxRecordBytes) return TooLarge(lines.where());
    if (!lines.ends_line()) return absl::OkStatus();
    std::string line = std::exchange(text, "");
    if (!problem.ok()) return rejections.Reject(std::exchange(problem, absl::OkStatus()));
    if (!IsBlank(line)) return Emit(std::move(line), lines, lines.number(), handler);
    rejections.CountDropped("blank_lines");
    return absl::OkStatus();
  });
}

absl::Status ReadDocuments(TextFile& file, Rejections& rejections, const RecordHandler& handler) {
  const LineReader& lines = file.lines();
  std::string text;
  int64_t first_line = 0;
  const auto end_document = [&] {
    if (text.empty()) return absl::OkStatus();
    return Emit(std::exchange(text, ""), lines, first_line, handler);
  };
  Documents documents(
      rejections.options(), rejections.summary(), [&](const Paragraph& paragraph) -> absl::Status {
        if (paragraph.starts_document) {
          RETURN_IF_ERROR(end_document());
          first_line = lines.number();
        }
        absl::StrAppend(&text, SeparatorBefore(paragraph), paragraph.text);
        return text.size() > kMaxRecordBytes ? TooLarge(lines.where()) : absl::OkStatus();
      });
  RETURN_IF_ERROR(file.Read(documents));
  return end_document();
}

}  // namespace

absl::Status ReadTextRecords(TextFile& file, Rejections& rejections, const RecordHandler& handler) {
  const Format format = file.format();
  // Short texts of like length can look hard-wrapped, so only the user may say that they are.
  const bool has_documents = format == Format::kWikiText || format == Format::kWikiExtractor ||
                             format == Format::kEndOfText || format == Format::kWet ||
                             rejections.options().format == Format::kWrapped;
  return has_documents ? ReadDocuments(file, rejections, handler)
                       : ReadLines(file.lines(), rejections, handler);
}

}  // namespace drover
