#include "dataloader/task/fields.h"

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {

const Json* FindField(const Json& record, std::string_view name) {
  if (size_t index = 0; record.is_array()) {
    return absl::SimpleAtoi(name, &index) && index < record.size() ? &record[index] : nullptr;
  }
  if (!record.is_object()) return nullptr;
  if (const auto exact = record.find(std::string(name)); exact != record.end()) return &*exact;
  for (auto field = record.begin(); field != record.end(); ++field) {
    if (absl::EqualsIgnoreCase(field.key(), name)) return &*field;
  }
  const size_t dot = name.find('.');
  const Json* outer =
      dot == std::string_view::npos ? nullptr : FindField(record, name.substr(0, dot));
  return outer == nullptr ? nullptr : FindField(*outer, name.substr(dot + 1));
}

std::vector<std::string> FieldNames(const Json& record) {
  std::vector<std::string> names;
  if (!record.is_object()) return names;
  for (const auto& field : record.items()) names.push_back(field.key());
  return names;
}

absl::StatusOr<const Json*> RequireField(const Json& record,
                                         const std::vector<std::string_view>& names) {
  for (const std::string_view name : names) {
    if (const Json* found = FindField(record, name)) return found;
  }
  return absl::NotFoundError(absl::StrFormat("there is no column %s among: %s.", Excerpt(names[0]),
                                             ListFields(FieldNames(record))));
}

absl::StatusOr<std::string> AsText(const Json& value, std::string_view what) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return Dump(value);
  return BadInput("%s is %s, which is not text. Repair or remove the record.", what,
                  Excerpt(Dump(value)));
}

absl::StatusOr<double> AsNumber(const Json& value, std::string_view what) {
  const std::string text = value.is_string() ? value.get<std::string>() : Dump(value);
  if (double number = 0; absl::SimpleAtod(text, &number) && std::abs(number) < 1e18) return number;
  return BadInput("%s is %s, but must be a number. Repair or remove the record.", what,
                  Excerpt(text));
}

absl::StatusOr<std::string> TextField(const Json& record,
                                      const std::vector<std::string_view>& names) {
  ASSIGN_OR_RETURN(const Json* value, RequireField(record, names));
  return AsText(*value, names[0]);
}

absl::StatusOr<std::string> AsLabel(const Json& value) {
  const Json& single = value.is_array() && value.size() == 1 ? value[0] : value;
  if (single.is_null()) return "";
  if (single.is_array()) return Dump(single);
  ASSIGN_OR_RETURN(const std::string text, AsText(single, "the label"));
  std::string_view label = Trim(text);
  // pandas writes the class 1 as "1.0" if its column has ever had a missing value.
  if (label.ends_with(".0") && AsNumber(single, "").ok()) label.remove_suffix(2);
  return std::string(label);
}

Json AsList(const Json& value) {
  if (value.is_array()) return value;
  if (value.is_null() || value == Json("")) return Json::array();
  if (value.is_string() && value.get_ref<const std::string&>().starts_with("[")) {
    const auto only_flat = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
      return depth < 2;
    };
    Json parsed = Json::parse(value.get<std::string>(), only_flat, /*allow_exceptions=*/false);
    if (parsed.is_array()) return parsed;
  }
  return Json::array({value});
}

std::string IdOf(const Json& record) {
  return TextField(record, {"id", "idx", "index", "example_id"}).value_or("");
}

}  // namespace drover
