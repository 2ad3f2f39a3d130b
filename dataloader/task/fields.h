// Takes values out of a record. An error reads as the rest of a sentence that begins with a place.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/json.h"

namespace drover {

// The field `name`, or null if there is none. Case does not matter, and `name` may be a path such
// as answers.text or context.0.
const Json* FindField(const Json& record, std::string_view name);

std::vector<std::string> FieldNames(const Json& record);

// The first of `names` that the record has. NotFound if it has none.
absl::StatusOr<const Json*> RequireField(const Json& record,
                                         const std::vector<std::string_view>& names);

// `value` must be a string, a number or a boolean. `what` names it in the error.
absl::StatusOr<std::string> AsText(const Json& value, std::string_view what);

// `value` must be a finite number, or a string that spells one.
absl::StatusOr<double> AsNumber(const Json& value, std::string_view what);

// RequireField, then AsText.
absl::StatusOr<std::string> TextField(const Json& record,
                                      const std::vector<std::string_view>& names);

// The elements of a list, also of one that a table holds as JSON; or else the value alone.
Json AsList(const Json& value);

}  // namespace drover
