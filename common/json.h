// Reads and writes JSON that has no protobuf schema: Hugging Face's files, users' records, and the
// output of --json.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>

#include "common/files.h"
#include "common/json_parser.h"

namespace drover {

// Returns `json` as text, on one line unless `indent` is 0 or more. Bytes that are not UTF-8 become
// U+FFFD.
std::string Dump(const Json& json, int indent = -1);

// Reads a file that holds one JSON object. Returns Damaged if the file holds anything else, with
// the line number for a syntax error.
absl::StatusOr<Json> ReadJsonObject(const Path& path);

// Returns object[key], or `fallback` if the key is absent or its value is null. Returns BadInput if
// the value is not of type T.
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
