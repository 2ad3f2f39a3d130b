// Decides whether labels that are whole numbers are positions among a trained model's classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataloader/task/survey.h"

namespace drover {

// Whether a model's class `names` are only Transformers' placeholders, LABEL_0 and so on.
bool AreUnnamedClasses(const std::vector<std::string>& names);

// Whether the labels of `items` are whole numbers, and the model's class `names` are not.
bool LabelsMayBePositions(const ItemSurvey& items, const std::vector<std::string>& names);

// Returns the label, 0 or 1, that means the first of the model's classes `names`, if the labels of
// `items` can only be positions among them. Returns nullopt if the labels must be matched by name,
// and an error if they could count from either number.
absl::StatusOr<std::optional<int>> FindFirstLabelNumber(const ItemSurvey& items,
                                                        const std::vector<std::string>& names);

}  // namespace drover
