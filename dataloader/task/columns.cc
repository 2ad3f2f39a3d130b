#include "dataloader/task/columns.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

bool IsNumeral(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// 0, 1, 2 and so on, perhaps after an unnamed column for the index.
bool IsNumberedHeader(const Row& row) {
  const bool counts_up =
      row.back() == std::to_string(row.size() - 1) || row.back() == std::to_string(row.size() - 2);
  return counts_up &&
         std::ranges::all_of(row, [](auto& name) { return name.empty() || IsNumeral(name); });
}

bool IsIdentifier(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return lower.empty() || lower == "id" || lower == "idx" || lower == "index" ||
         lower.ends_with("_id") || lower.ends_with(" id") || lower.starts_with("unnamed:") ||
         lower.starts_with("__index");
}

std::vector<std::string> UnassignedColumns(const Json& record, const Columns& columns) {
  std::vector<std::string> names = FieldNames(record);
  std::erase_if(names, [&](const std::string& name) {
    return IsIdentifier(name) || IsAssigned(name, columns);
  });
  return names;
}

void TakeFirstPresent(const Json& record, const Names& names, const Columns& taken,
                      std::string& column) {
  for (const std::string_view name : names) {
    const bool is_free = name != taken.text && name != taken.pair && name != taken.label;
    if (column.empty() && is_free && FindField(record, name) != nullptr) column = name;
  }
}

absl::Status CheckPresent(const Json& record, const std::string& column, const Names& usual,
                          std::string_view role) {
  if (!column.empty() && FindField(record, column) != nullptr) return absl::OkStatus();
  return BadInput(
      "there is no %s column such as %s among: %s. Name it with --%s-column, or give its number "
      "from 1 if there is no header.",
      role, Excerpt(column.empty() ? usual[0] : column), ListFields(FieldNames(record)), role);
}

}  // namespace

bool IsAssigned(std::string_view name, const Columns& columns) {
  return absl::EqualsIgnoreCase(name, columns.text) || absl::EqualsIgnoreCase(name, columns.pair) ||
         absl::EqualsIgnoreCase(name, columns.label);
}

bool IsHeader(const Row& first, Task task, const Columns& given) {
  // Columns are given by number where there is no header, but pandas also names them so.
  if (IsNumeral(given.text)) return IsNumberedHeader(first);
  const bool is_cola_record = task == TASK_COLA && first.size() == 4 && IsNumeral(first[1]);
  return !is_cola_record;
}

absl::StatusOr<Columns> ChooseColumns(const Json& record, Task task, Columns given) {
  const TaskSpec& spec = SpecOf(task);
  const bool guesses_pair = !IsUserDefined(task) || given.text.empty();
  TakeFirstPresent(record, spec.text, given, given.text);
  if (guesses_pair) TakeFirstPresent(record, spec.pair, given, given.pair);
  TakeFirstPresent(record, spec.label, given, given.label);
  // If just one of the text and the label is missing, and just one column is left, that is it.
  if (IsUserDefined(task) && given.text.empty() != given.label.empty()) {
    std::string& missing = given.text.empty() ? given.text : given.label;
    const std::vector<std::string> rest = UnassignedColumns(record, given);
    if (rest.size() == 1) missing = rest[0];
  }
  RETURN_IF_ERROR(CheckPresent(record, given.text, spec.text, "text"));
  if (!given.pair.empty() || (!IsUserDefined(task) && !spec.pair.empty())) {
    RETURN_IF_ERROR(CheckPresent(record, given.pair, spec.pair, "pair"));
  }
  RETURN_IF_ERROR(CheckPresent(record, given.label, spec.label, "label"));
  if (given.label == given.text || given.label == given.pair) {
    return BadInput("%s cannot be both a text and the label. Name another column.",
                    Excerpt(given.label));
  }
  return given;
}

}  // namespace drover
