#include "dataloader/prediction/field_types.h"

#include "absl/strings/strip.h"

namespace drover {
namespace {

constexpr size_t kMaxColumns = 10'000;
// The type of values that are written as their JSON text.
constexpr const char* kMixed = "mixed";

// Returns the type that holds the values of both types, where "" is that of null.
std::string Join(std::string_view a, std::string_view b) {
  if (a.empty() || a == b) return std::string(b);
  if (b.empty()) return std::string(a);
  if (a.ends_with("[]") && b.ends_with("[]")) {
    const std::string element = Join(absl::StripSuffix(a, "[]"), absl::StripSuffix(b, "[]"));
    return element == kMixed ? kMixed : element + "[]";
  }
  const auto is_number = [](std::string_view type) { return type == "int64" || type == "double"; };
  return is_number(a) && is_number(b) ? "double" : kMixed;
}

std::string TypeOf(const Json& value, bool in_list = false) {
  if (value.is_null() || value.is_discarded()) return "";
  if (value.is_boolean()) return "bool";
  if (value.is_string()) return "string";
  if (value.is_number_float()) return "double";
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) return kMixed;
  if (value.is_number_integer()) return "int64";
  if (!value.is_array() || in_list) return kMixed;
  std::string element;
  for (const Json& part : value) element = Join(element, TypeOf(part, /*in_list=*/true));
  return element == kMixed ? kMixed : element + "[]";
}

}  // namespace

absl::Status FieldTypes::Add(const Json& fields) {
  for (const auto& [name, value] : fields.items()) {
    const auto [index, is_new] = indices_.try_emplace(name, columns_.size());
    if (is_new) columns_.push_back({name, ""});
    std::string& type = columns_[index->second].type;
    type = Join(type, TypeOf(value));
  }
  if (columns_.size() <= kMaxColumns) return absl::OkStatus();
  return BadInput("the records have over %d different fields, the limit for a table. Write JSONL.",
                  kMaxColumns);
}

std::vector<TableColumn> FieldTypes::columns() const {
  std::vector<TableColumn> columns = columns_;
  for (auto& [name, type] : columns) {
    if (type.empty() || type == kMixed) type = "string";
    if (type == "[]") type = "string[]";
  }
  return columns;
}

}  // namespace drover
