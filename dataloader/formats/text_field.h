// Which field of a record, or column of a table, holds the text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// Whether `name` is the `wanted` one or, if that is empty, a usual name for text.
bool NamesText(std::string_view name, std::string_view wanted);

// The index of the `wanted` one of `names`, or else of the only likely one. Otherwise an error
// that lists them and gives the flag.
absl::StatusOr<size_t> ChooseTextField(const std::vector<std::string>& names,
                                       std::string_view wanted);

// For messages: some of `names`, each cut short and quoted.
std::string ListFields(std::vector<std::string> names);

}  // namespace drover
