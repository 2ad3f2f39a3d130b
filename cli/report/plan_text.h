#pragma once

#include "common/json.h"

namespace drover {

// Prints what `drover plan --json` would, for people.
void PrintPlan(const Json& plan);

}  // namespace drover
