// Formats the results of `drover eval` as a table for the terminal.
#pragma once

#include <string>

#include "common/json.h"

namespace drover {

// `results` is a non-empty list of the objects that `drover eval --json` prints. Returns a table
// with a row for each model, followed by a note on how the models were scored.
std::string FormatEvalTable(const Json& results);

}  // namespace drover
