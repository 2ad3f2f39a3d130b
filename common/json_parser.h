// Parses JSON that Drover did not write, in time and memory that grow no faster than the text.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "common/status.h"

namespace drover {

inline constexpr int kDeepestJson = 1024;
inline constexpr int kMostJsonValues = 8'000'000;

// Use it in place of Json::parse, which takes quadratic time over a wide object, and can overflow
// the stack. DataLoss if `text` is malformed or beyond a limit. The message begins with `name`.
absl::StatusOr<nlohmann::ordered_json> ParseJson(std::string_view text,
                                                 std::string_view name = "JSON");

}  // namespace drover
