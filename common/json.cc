#include "common/json.h"

namespace drover {

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

absl::StatusOr<Json> ReadJsonObject(const Path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  ASSIGN_OR_RETURN(Json json, ParseJson(text, path.string()));
  if (!json.is_object()) return Damaged("%s is not a JSON object", path.string());
  return json;
}

}  // namespace drover
