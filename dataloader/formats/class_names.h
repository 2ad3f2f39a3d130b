// Finds the names of classes in Hugging Face's description of a data set's columns.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/json_parser.h"

namespace drover {

// For each column of class numbers, the names of its classes in the order of their numbers. A
// nested column has a dotted name, such as answers.type.
using ClassNames = std::map<std::string, std::vector<std::string>>;

// Returns the ClassLabel features in `info`, which is a DatasetInfo of `datasets` as JSON.
ClassNames FindClassNames(const Json& info);

}  // namespace drover
