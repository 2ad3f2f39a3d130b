// Decides which of a set's labels, such as NA or -1, mean that a row has no label.
// docs/fine-tuning.md gives the rules.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dataloader/task/label_census.h"

namespace drover {

// How surely a word marks a missing label.
enum class MissingMark : uint8_t {
  kNo,
  kAmongNumbers,  // A word such as "none", which is also a common name for a class.
  kYes,           // An empty label, or what R, pandas, SQL or a spreadsheet writes for one.
};

MissingMark MissingMarkOf(std::string_view label);

// Returns the labels of `census` that mean "no label". If one could as well be a class or a value,
// returns an error that names the flag for each reading.
absl::StatusOr<std::vector<ClassCount>> FindMissingLabels(const LabelCensus& census);

}  // namespace drover
