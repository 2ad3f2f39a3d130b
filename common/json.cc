#include "common/json.h"

#include <algorithm>
#include <string_view>

namespace drover {

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

absl::StatusOr<Json> ReadJsonObject(const Path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  try {
    Json json = Json::parse(text);
    if (!json.is_object()) return Damaged("%s is not a JSON object", path.string());
    return json;
  } catch (const Json::parse_error& error) {
    const std::string_view before = std::string_view(text).substr(0, error.byte - 1);
    return Damaged("%s:%d: not valid JSON. Correct it, or restore the file.", path.string(),
                   std::ranges::count(before, '\n') + 1);
  } catch (const Json::out_of_range&) {
    return Damaged("%s has a number that is too large", path.string());
  }
}

}  // namespace drover
