#include "dataloader/formats/json_documents.h"

#include <string>
#include <utility>
#include <vector>

#include "dataloader/formats/field_survey.h"
#include "dataloader/formats/json_record.h"

namespace drover {
namespace {

// Holds back the first records of a file until the text field is settled.
class SurveyingSink {
 public:
  SurveyingSink(const LineReader& lines, Documents& documents)
      : lines_(lines),
        documents_(documents),
        take_(JsonDocuments(documents)),
        is_settled_(!documents.options().text_field.empty()) {}

  absl::Status Take(std::string& record, int64_t line, const std::function<std::string()>& where) {
    if (!is_settled_ && held_.empty()) {
      documents_.field = TextFieldByName(record);
      // A bare string has no fields to choose from.
      is_settled_ = record.starts_with('"') ||
                    (!documents_.field.empty() && HasLongText(record, documents_.field));
    }
    // If the names choose no field, `take_` says why.
    if (is_settled_ || documents_.field.empty()) return take_(record, line, where);
    survey_.AddJson(record);
    held_.push_back({record, line, where()});
    return survey_.NeedsMore(documents_.field, record.size()) ? absl::OkStatus() : Flush();
  }

  // Settles the text field, and passes on the records that were held back.
  absl::Status Flush() {
    std::vector<Held> held = std::exchange(held_, {});
    if (held.empty()) return absl::OkStatus();
    is_settled_ = true;
    const absl::StatusOr<std::string> field = survey_.Choose(documents_.field);
    if (!field.ok()) return Annotate(field.status(), lines_.name());
    documents_.field = *field;
    for (Held& record : held) {
      RETURN_IF_ERROR(take_(record.text, record.line, [&] { return record.where; }));
    }
    return absl::OkStatus();
  }

 private:
  struct Held {
    std::string text;
    int64_t line;
    std::string where;
  };

  const LineReader& lines_;
  Documents& documents_;
  JsonSink take_;
  bool is_settled_;
  FieldSurvey survey_;
  std::vector<Held> held_;
};

}  // namespace

absl::Status ReadJsonDocuments(Format format, LineReader& lines, Documents& documents) {
  SurveyingSink sink(lines, documents);
  const JsonSink take = [&](std::string& record, int64_t line, const auto& where) {
    return sink.Take(record, line, where);
  };
  absl::Status status = format == Format::kJsonl ? ReadJsonLines(lines, documents, take)
                                                 : ReadJsonValues(lines, documents, take);
  // An error in a record that was held back comes earlier in the file than `status`.
  RETURN_IF_ERROR(sink.Flush());
  return status;
}

}  // namespace drover
