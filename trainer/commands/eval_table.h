#pragma once

#include <string>

#include "common/json.h"

namespace drover {

// A row for each of the objects that `drover eval --json` would print, and a line on the method.
std::string FormatEvalTable(const Json& results);

}  // namespace drover
