#include "dataloader/task/missing_labels.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/job/job_values.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr auto kMissingMarks =
    std::to_array<std::string_view>({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n",
                                     "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"});
constexpr auto kMissingMarksAmongNumbers = std::to_array<std::string_view>({"none", "-", "?", "."});
constexpr auto kRegionCodes = std::to_array<std::string_view>({"eu", "emea", "apac", "latam"});

bool IsOneOfIgnoringCase(std::string_view label, std::span<const std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return absl::EqualsIgnoreCase(label, word); });
}

absl::Status CouldBeMissing(const ClassCount& label, const LabelCensus& census) {
  const char* const other_reading = SpecOf(census.task).head == HEAD_CLASSES ? "class" : "value";
  return BadInput(
      "%s: the label %s could be a %s, or mark a row without a label. Give --keep-label=%s if it "
      "is a %s, or --missing-label=%s to leave those rows out.",
      label.where, Excerpt(label.name), other_reading, label.name, other_reading, label.name);
}

// Whether `mark` stands among codes of regions or languages, where NA is North America and nan is
// Min Nan.
bool IsAmongCodes(const std::string& mark, const std::vector<ClassCount>& labels) {
  const auto is_code = [&](const ClassCount& label) {
    return label.name.size() == mark.size() && std::ranges::all_of(label.name, absl::ascii_isalpha);
  };
  const auto is_region = [](const ClassCount& label) {
    return IsOneOfIgnoringCase(label.name, kRegionCodes);
  };
  const int64_t codes = std::ranges::count_if(labels, is_code);
  return (absl::EqualsIgnoreCase(mark, "na") && std::ranges::any_of(labels, is_region)) ||
         (mark.size() <= 3 && is_code({mark}) && codes > 6 && 2 * codes > std::ssize(labels));
}

// Whether -1 could be the lowest step of a scale such as -1 to 3: all labels are numbers, and it
// has many rows, at least three quarters as many as the average class.
bool CouldStartScale(const LabelCensus& census) {
  const NumberLabels& numbers = census.numbers;
  const int64_t classes = std::ssize(census.labels.classes());
  return census.task == TASK_CLASSIFY && census.words == 0 && numbers.has_zero &&
         numbers.minus_ones >= 10 && 4 * numbers.minus_ones * classes >= 3 * numbers.count;
}

absl::StatusOr<bool> IsMinusOneMissing(const ClassCount& label, const LabelCensus& census) {
  const NumberLabels& numbers = census.numbers;
  if (numbers.has_other_negative) return false;
  if (numbers.minus_ones == numbers.count) return true;
  const int64_t rows = numbers.count + census.words;
  if (census.task == TASK_REGRESS || census.task == TASK_EMBED) {
    const bool stands_out =
        numbers.highest > 1 && numbers.minus_ones > 1 && 4 * numbers.minus_ones < rows;
    if (stands_out) return CouldBeMissing(label, census);
    return false;
  }
  if (numbers.highest > 1 && CouldStartScale(census)) return CouldBeMissing(label, census);
  if (numbers.highest > 1) return true;
  if (census.task == TASK_CLASSIFY) {
    if (!numbers.has_zero || 10 * numbers.minus_ones >= rows) return false;
    return CouldBeMissing(label, census);
  }
  // A published task has no class -1, but the file may give its classes as -1 and 1, or -1 to 1.
  const size_t classes = SpecOf(census.task).classes.size();
  if (numbers.highest < 1 || classes != (numbers.has_zero ? 3 : 2)) return true;
  return BadInput(
      "%s: the labels run from -1 to 1, but %s numbers its classes from 0. Use --task classify if "
      "-1 is a class, or give --missing-label=-1 to leave those rows out.",
      label.where, NameOf(census.task));
}

absl::StatusOr<bool> IsMissingLabel(const ClassCount& label, const LabelCensus& census) {
  const std::string& name = label.name;
  if (name.empty() || name == SpecOf(census.task).no_consensus_label ||
      census.IsGivenAsMissing(name)) {
    return true;
  }
  const MissingMark mark = MissingMarkOf(name);
  const bool is_minus_one = ParseNumber(name) == -1;
  if ((mark == MissingMark::kNo && !is_minus_one) || census.IsKnownClass(name)) return false;
  if (is_minus_one) return IsMinusOneMissing(label, census);
  if (census.task != TASK_CLASSIFY) return true;
  if (mark == MissingMark::kYes) {
    if (IsAmongCodes(name, census.labels.classes())) return CouldBeMissing(label, census);
    return true;
  }
  if (census.words == 0 && census.numbers.count > 0) return CouldBeMissing(label, census);
  return false;
}

}  // namespace

MissingMark MissingMarkOf(std::string_view label) {
  if (IsOneOfIgnoringCase(label, kMissingMarks)) return MissingMark::kYes;
  return IsOneOfIgnoringCase(label, kMissingMarksAmongNumbers) ? MissingMark::kAmongNumbers
                                                               : MissingMark::kNo;
}

absl::StatusOr<std::vector<ClassCount>> FindMissingLabels(const LabelCensus& census) {
  std::vector<ClassCount> missing;
  for (const ClassCount& label : census.labels.classes()) {
    ASSIGN_OR_RETURN(const bool is_missing, IsMissingLabel(label, census));
    if (is_missing) missing.push_back(label);
  }
  return missing;
}

}  // namespace drover
