#pragma once

#include "common/json.h"

namespace drover {

// Prints what `drover inspect --json` would, for people: indented, and without the arrays of ids.
void PrintInspection(const Json& report);

}  // namespace drover
