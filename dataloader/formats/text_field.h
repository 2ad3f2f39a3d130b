// Chooses the field of a record, or the column of a table, that holds the text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// Returns whether `name` equals `wanted`, ignoring case and surrounding spaces. If `wanted` is
// empty, returns whether `name` is a usual name for text, such as "body".
bool NamesText(std::string_view name, std::string_view wanted);

// Returns the index of `wanted` in `names` or, if `wanted` is empty, of the only likely text field.
// Otherwise returns BadInput, which lists the names and points to --text-field.
absl::StatusOr<size_t> ChooseTextField(const std::vector<std::string>& names,
                                       std::string_view wanted);

// Returns the first few of `names`, each shortened and quoted, for messages.
std::string ListFields(std::vector<std::string> names);

}  // namespace drover
