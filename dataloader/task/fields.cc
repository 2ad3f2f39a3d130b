#include "dataloader/task/fields.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Returns the strings of a list's inside, if it is only strings in Python's quotation marks.
std::optional<std::vector<std::string>> ParseQuotedElements(std::string_view rest) {
  std::vector<std::string> elements;
  while (!rest.empty()) {
    const char quote = rest[0];
    if (quote != '\'' && quote != '"') return std::nullopt;
    std::string& element = elements.emplace_back();
    size_t at = 1;
    for (; at < rest.size() && rest[at] != quote; ++at) {
      const bool escapes = rest[at] == '\\' && at + 1 < rest.size() &&
                           (rest[at + 1] == quote || rest[at + 1] == '\\');
      element += rest[escapes ? ++at : at];
    }
    if (at == rest.size()) return std::nullopt;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(", \r\n", at + 1)));
  }
  return elements;
}

}  // namespace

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

std::optional<std::vector<std::string>> ParseListText(std::string_view text) {
  text = Trim(text);
  const size_t bracket =
      text.size() < 2 ? std::string_view::npos : std::string_view("[{(").find(text[0]);
  if (bracket == std::string_view::npos || text.back() != "]})"[bracket]) return std::nullopt;
  if (const Json list = AsList(std::string(text)); text.starts_with("[\"") &&
                                                   list != Json::array({text}) &&
                                                   std::ranges::all_of(list, &Json::is_string)) {
    return list.get<std::vector<std::string>>();
  }
  const std::string_view inside = Trim(text.substr(1, text.size() - 2));
  if (inside.empty() || inside[0] == '\'' || inside[0] == '"') return ParseQuotedElements(inside);
  // Without quotation marks, a list has commas, or numbers with spaces between them.
  const bool is_numbers = inside.find_first_not_of("0123456789.-, \r\n") == std::string_view::npos;
  if (!is_numbers && bracket == 2) return std::nullopt;
  std::vector<std::string> elements;
  for (const std::string_view element :
       absl::StrSplit(inside, absl::ByAnyChar(is_numbers ? ", \r\n" : ","), absl::SkipEmpty())) {
    elements.emplace_back(absl::StripSuffix(Trim(element), is_numbers ? "." : ""));
  }
  return elements;
}

absl::StatusOr<std::optional<std::vector<std::string>>> AsTextList(const Json& value,
                                                                   std::string_view what) {
  if (value.is_string()) return ParseListText(value.get_ref<const std::string&>());
  if (!value.is_array()) return std::nullopt;
  std::vector<std::string> elements;
  for (const Json& element : value) {
    ASSIGN_OR_RETURN(elements.emplace_back(), AsText(element, what));
  }
  return elements;
}

std::optional<bool> AsIndicator(const Json& value) {
  if (value.is_structured()) return std::nullopt;
  const std::string text = absl::AsciiStrToLower(AsLabel(value).value_or("?"));
  if (text == "1" || text == "1,0" || text == "true" || text == "yes" || text == "x") return true;
  if (text.empty() || text == "0" || text == "0,0" || text == "false" || text == "no") return false;
  return std::nullopt;
}

absl::Status NameClass(const std::vector<std::string>& classes, std::string& label) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(label, &number)) return absl::OkStatus();
  if (number < -1 || number >= std::ssize(classes)) {
    return BadInput("the label is %d, but only %d classes have names. Repair the record.", number,
                    classes.size());
  }
  label = number == -1 ? "" : classes[number];
  return absl::OkStatus();
}

std::string IdOf(const Json& record) {
  return TextField(record, {"id", "idx", "index", "example_id"}).value_or("");
}

}  // namespace drover
