#include "dataloader/task/label_census.h"

#include <algorithm>

#include "dataloader/formats/numbers.h"
#include "dataloader/task/missing_labels.h"

namespace drover {
namespace {

// Whether `label` is one of the values of a flag. Numbers are compared by value.
bool IsAmong(const std::string& label, const std::vector<std::string>& values) {
  return std::ranges::any_of(values, [&](const std::string& value) {
    return value == label || (ParseNumber(value) && ParseNumber(value) == ParseNumber(label));
  });
}

// Adds the label of `item` to `numbers`, and returns its value if it is a number.
std::optional<double> CountNumber(const Item& item, NumberLabels& numbers) {
  const std::optional<double> with_point = ParseNumber(item.label(), '.');
  const std::optional<double> with_comma = ParseNumber(item.label(), ',');
  if (!with_point && !with_comma) return std::nullopt;
  numbers.shows_point |= !with_comma;
  numbers.shows_comma |= !with_point;
  if (with_point && with_comma && *with_point != *with_comma) {
    std::optional<ClassCount>& first = item.label().find(',') == std::string::npos
                                           ? numbers.ambiguous_point
                                           : numbers.ambiguous_comma;
    if (!first) first = ClassCount{item.label(), item.where()};
  }
  const double value = with_point ? *with_point : *with_comma;
  ++numbers.count;
  numbers.has_whole_above_nine |= with_point == with_comma && value > 9;
  numbers.minus_ones += value == -1 ? 1 : 0;
  numbers.has_fraction |= std::fmod(value, 1) != 0;
  numbers.has_zero |= value == 0;
  numbers.has_other_negative |= value < 0 && value != -1;
  numbers.highest = std::max(numbers.highest, value);
  return value;
}

}  // namespace

absl::Status LabelCensus::Add(const Item& item, HeaderDoubt doubt) {
  const std::string& label = item.label();
  if (task == TASK_EMBED && !item.scored()) return absl::OkStatus();
  if (task == TASK_TOKENS || task == TASK_MULTILABEL) {
    // An empty cell is a list without classes.
    if (!label.empty() && (IsGivenAsMissing(label) || MissingMarkOf(label) == MissingMark::kYes)) {
      return labels.Add(label, item.where());
    }
    ++words;
    if (doubt != HeaderDoubt::kNone) first_examples.push_back({label, item.where(), doubt});
    if (task == TASK_MULTILABEL) lists.Observe(item);
    return absl::OkStatus();
  }
  if (IsGivenAsMissing(label) || MissingMarkOf(label) != MissingMark::kNo) {
    return labels.Add(label, item.where());
  }
  const std::optional<double> number = CountNumber(item, numbers);
  if (!number) ++words;
  if (!number && doubt != HeaderDoubt::kNone) {
    first_examples.push_back({label, item.where(), doubt});
  }
  return SpecOf(task).head == HEAD_CLASSES || number == -1 ? labels.Add(label, item.where())
                                                           : absl::OkStatus();
}

void LabelCensus::Declare(const std::vector<std::string>& classes) {
  const std::set<std::string> earlier(declared_classes.begin(), declared_classes.end());
  for (const std::string& name : classes) {
    if (!earlier.contains(name)) declared_classes.push_back(name);
  }
}

bool LabelCensus::IsKnownClass(const std::string& label) const {
  if (!known_classes) {
    known_classes.emplace(declared_classes.begin(), declared_classes.end());
    if (HasOwnClasses(task) && options.model_classes) {
      for (const std::string& name : options.model_classes()) known_classes->insert(name);
    }
  }
  return known_classes->contains(label) || IsAmong(label, options.kept);
}

bool LabelCensus::IsGivenAsMissing(const std::string& label) const {
  return IsAmong(label, options.missing);
}

}  // namespace drover
