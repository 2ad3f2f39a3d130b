// Parses JSON that Drover did not write, in time and memory that grow no faster than the text.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// A JSON value whose objects keep their keys in order.
using Json = nlohmann::ordered_json;

// The limits on the nesting of arrays and objects, and on the number of values in one JSON text.
inline constexpr int kMaxJsonDepth = 1024;
inline constexpr int kMaxJsonValues = 8'000'000;

// Parses `text` as strict JSON. Use this in place of Json::parse, which takes quadratic time for an
// object with many keys, and accepts nesting so deep that using the result overflows the stack.
// Returns Damaged, with a message that begins with `name`, if `text` is malformed or beyond a
// limit.
absl::StatusOr<Json> ParseJson(std::string_view text, std::string_view name = "JSON");

// Returns the object that maps keys[i] to values[i], in linear time. As in Python, a repeated key
// keeps its first position and its last value.
Json MakeJsonObject(const std::vector<std::string>& keys, std::vector<Json> values);

}  // namespace drover
