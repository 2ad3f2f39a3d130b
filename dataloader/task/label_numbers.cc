#include "dataloader/task/label_numbers.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/task/label_index.h"

namespace drover {
namespace {

// Pairs of classes, of which data sets usually give the first the lower number. GLUE numbers
// entailment and not_entailment both ways, so neither order of these is usual.
constexpr auto kUsualClassOrders = std::to_array<std::pair<const char*, const char*>>({
    {"negative", "positive"},
    {"negative", "neutral"},
    {"neutral", "positive"},
    {"no", "yes"},
    {"false", "true"},
    {"bad", "good"},
    {"terrible", "bad"},
    {"terrible", "good"},
    {"poor", "good"},
    {"poor", "fair"},
    {"okay", "good"},
    {"good", "excellent"},
    {"low", "high"},
    {"medium", "high"},
    {"entailment", "neutral"},
    {"neutral", "contradiction"},
    {"entailment", "not_entailment"},
    {"not_entailment", "entailment"},
});

// Whether the model's classes are in another order than a file's numbers are likely to mean.
bool HasUnusualOrder(const LabelIndex& index) {
  return std::ranges::any_of(kUsualClassOrders, [&](const auto& pair) {
    const absl::StatusOr<int> lower = index.Find(pair.first, "");
    const absl::StatusOr<int> higher = index.Find(pair.second, "");
    return lower.ok() && higher.ok() && *lower > *higher;
  });
}

std::optional<int> WholeNumberIn(const std::string& label) {
  int number = 0;
  const bool is_plain = absl::SimpleAtoi(label, &number) && label == std::to_string(number);
  return is_plain ? std::optional(number) : std::nullopt;
}

}  // namespace

bool AreUnnamedClasses(const std::vector<std::string>& names) {
  return !names.empty() && std::ranges::all_of(names, [](const std::string& name) {
    return name.starts_with("LABEL_");
  });
}

bool LabelsMayBePositions(const ItemSurvey& items, const std::vector<std::string>& names) {
  const auto is_whole = [](const ClassCount& label) {
    return WholeNumberIn(label.name).has_value();
  };
  const auto is_number = [](const std::string& name) { return ParseNumber(name).has_value(); };
  return (items.task == TASK_CLASSIFY || items.task == TASK_MULTILABEL) && !items.classes.empty() &&
         std::ranges::all_of(items.classes, is_whole) && !std::ranges::all_of(names, is_number);
}

absl::StatusOr<std::optional<int>> FindFirstLabelNumber(const ItemSurvey& items,
                                                        const std::vector<std::string>& names) {
  if (!LabelsMayBePositions(items, names)) return std::nullopt;
  int lowest = std::numeric_limits<int>::max();
  int highest = std::numeric_limits<int>::min();
  for (const ClassCount& label : items.classes) {
    lowest = std::min(lowest, *WholeNumberIn(label.name));
    highest = std::max(highest, *WholeNumberIn(label.name));
  }
  const int count = static_cast<int>(names.size());
  // Of two classes, a lone 1 nearly always goes with 0.
  if (AreUnnamedClasses(names) && lowest >= 1 && highest < count && count > 2) {
    return BadInput(
        "its %d classes have no names, and the labels %d to %d could count them from 0 or from 1. "
        "Give --class-order $(seq -s, 0 %d) or --class-order $(seq -s, 1 %d).",
        count, lowest, highest, count - 1, count);
  }
  TaskInfo by_name;
  by_name.mutable_labels()->Assign(names.begin(), names.end());
  by_name.set_numbered_labels(true);
  const LabelIndex index(by_name);
  if (index.CheckAll(items.classes).ok() || HasUnusualOrder(index)) return std::nullopt;
  if (lowest >= 1 && highest == count) return 1;
  if (lowest == 0 && highest == count - 1) return 0;
  return std::nullopt;
}

}  // namespace drover
