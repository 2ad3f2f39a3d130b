// JSON whose shape others define: Hugging Face's files, users' records, and output for scripts.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>

#include "common/files.h"

namespace drover {

using Json = nlohmann::ordered_json;

// One line, or indented if `indent` is positive. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json, int indent = -1);

// DataLoss, with the line where there is one, if the file holds anything else.
absl::StatusOr<Json> ReadJsonObject(const Path& path);

// object[key], or `fallback` if that is absent or null. An error if it has another type.
template <typename T>
absl::StatusOr<T> ValueOr(const Json& object, const std::string& key, T fallback) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return fallback;
  const bool fits = std::is_same_v<T, bool>   ? found->is_boolean()
                    : std::is_integral_v<T>   ? found->is_number_integer()
                    : std::is_arithmetic_v<T> ? found->is_number()
                                              : found->is_string();
  if (!fits) return BadInput("\"%s\" cannot be %s", key, Dump(*found));
  return found->template get<T>();
}

}  // namespace drover
