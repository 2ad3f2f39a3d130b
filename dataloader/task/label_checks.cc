#include "dataloader/task/label_checks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/console.h"
#include "dataloader/formats/header.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/task/label_index.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// More decimal numbers than this are not the steps of a rating scale.
constexpr int64_t kMaxDecimalClasses = 50;

// Whether `label` is a list as JSON, Python, NumPy or Spark prints it. [POS] and (0, 5] are not.
bool IsBracketedList(std::string_view label) {
  constexpr std::string_view kOpening = "[({";
  constexpr std::string_view kClosing = "])}";
  if (label.size() < 2 || kOpening.find(label.front()) == std::string_view::npos ||
      kOpening.find(label.front()) != kClosing.find(label.back())) {
    return false;
  }
  const std::string_view inside = Trim(label.substr(1, label.size() - 2));
  return inside.empty() || inside.starts_with('\'') || inside.starts_with('"') ||
         absl::StrContains(inside, ',') || (label.front() == '[' && absl::ascii_isdigit(inside[0]));
}

// Whether `label` is surely a number with a decimal comma, and not a list of two class numbers.
bool HasDecimalComma(const std::string& label, const LabelCensus& census) {
  const std::optional<double> number = ParseNumber(label, ',');
  return number && (census.options.decimal_mark == ',' || std::fmod(*number, 0.25) == 0);
}

// Returns the labels that are lists: those in brackets, those that join labels that also occur
// alone, and those that have the parts of another label in another order.
std::vector<ClassCount> FindLists(const LabelCensus& census) {
  std::set<std::string_view> names;
  for (const ClassCount& label : census.labels.classes()) names.insert(label.name);
  const auto is_label = [&](std::string_view part) { return names.contains(part); };
  std::vector<ClassCount> lists;
  std::map<std::vector<std::string_view>, std::vector<std::string_view>> order_by_parts;
  for (const ClassCount& label : census.labels.classes()) {
    std::vector<std::string_view> parts = absl::StrSplit(label.name, absl::ByAnyChar(",;|"));
    for (std::string_view& part : parts) part = Trim(part);
    std::vector<std::string_view> sorted = parts;
    std::ranges::sort(sorted);
    const bool is_reordered = order_by_parts.emplace(sorted, parts).first->second != parts;
    const bool is_joined = parts.size() > 1 && !HasDecimalComma(label.name, census) &&
                           (is_reordered || std::ranges::all_of(parts, is_label));
    if (is_joined || IsBracketedList(label.name)) lists.push_back(label);
  }
  return lists;
}

absl::Status MayBeHeader(std::string_view where, std::string_view label) {
  return BadInput(
      "%s: the label %s is in no other row, so this row may be a header. Give --header if it is "
      "one, or --no-header if it is an example.",
      where, Excerpt(label));
}

}  // namespace

absl::Status CheckFirstExamples(const LabelCensus& census) {
  // For each class, its rows other than the first of a file.
  std::map<std::string, int64_t> other_rows;
  for (const ClassCount& label : census.labels.classes()) {
    other_rows[CanonicalClassName(label.name)] += label.items;
  }
  for (const FirstExample& first : census.first_examples) {
    --other_rows[CanonicalClassName(first.label)];
  }
  const int64_t rare_classes =
      std::ranges::count_if(other_rows, [](const auto& entry) { return entry.second <= 1; });
  const int64_t rows = census.numbers.count + census.words;
  const bool others_are_numbers =
      census.numbers.count >= 3 && census.words <= 3 * std::ssize(census.first_examples);
  for (const auto& [label, where, doubt] : census.first_examples) {
    const std::string canonical = CanonicalClassName(label);
    // A label that is a question or a sentence needs fewer rows to stand out.
    const bool is_only_rare_class = rare_classes == 1 && (rows >= 20 || !CouldBeColumnName(label));
    const bool is_header_like = doubt == HeaderDoubt::kHeader || IsUsualColumnName(label) ||
                                (others_are_numbers && census.words < census.numbers.count) ||
                                is_only_rare_class;
    if (other_rows[canonical] > 0 || !is_header_like ||
        std::ranges::count(SpecOf(census.task).classes, canonical) > 0 ||
        census.IsKnownClass(label)) {
      continue;
    }
    if (doubt == HeaderDoubt::kHeader) return MayBeHeader(where, label);
    return BadInput(
        "%s: the label %s is in no other row, so it may be mistyped or in a second header row. "
        "Correct it, or give it as --missing-label to leave the row out, or as --keep-label if it "
        "is a class.",
        where, Excerpt(label));
  }
  return absl::OkStatus();
}

absl::Status CheckFirstLists(const LabelCensus& census) {
  for (const auto& [label, where, doubt] : census.first_examples) {
    if (doubt != HeaderDoubt::kHeader || census.lists.Recurs(label) || census.IsKnownClass(label)) {
      continue;
    }
    return MayBeHeader(where, label);
  }
  return absl::OkStatus();
}

absl::Status CheckLabelsAreNotLists(const LabelCensus& census) {
  std::vector<ClassCount> lists = FindLists(census);
  std::erase_if(lists, [&](const ClassCount& list) { return census.IsGivenAsMissing(list.name); });
  const auto is_known = [&](const ClassCount& list) { return census.IsKnownClass(list.name); };
  if (lists.empty() || std::ranges::any_of(lists, is_known)) return absl::OkStatus();
  return BadInput(
      "%s: the labels are lists, such as %s, but an example can have only one class. Use --task "
      "multilabel. If each list is one class, give one of them as "
      "--keep-label.%s",
      lists[0].where, Excerpt(lists[0].name),
      ParseNumber(lists[0].name) ? " If they are numbers, give --decimal-mark comma." : "");
}

absl::Status CheckLabelsAreNotContinuous(const LabelCensus& census) {
  std::vector<const ClassCount*> numbers;
  std::vector<const ClassCount*> decimals;
  bool has_only_halves = true;
  for (const ClassCount& label : census.labels.classes()) {
    const std::optional<double> number = ParseNumber(label.name);
    if (!number || census.IsGivenAsMissing(label.name)) continue;
    numbers.push_back(&label);
    if (std::fmod(*number, 1) != 0) decimals.push_back(&label);
    has_only_halves &= std::fmod(*number, 0.5) == 0;
  }
  const int64_t rows = census.numbers.count;
  const int64_t values = std::ssize(numbers);
  // A set to score may have each class once, but a training set of that kind is no use.
  const bool hardly_recur = !census.options.model_classes && rows >= 20 && 10 * values >= 9 * rows;
  const bool is_continuous = hardly_recur || std::ssize(decimals) > kMaxDecimalClasses ||
                             (!has_only_halves && 2 * values > rows);
  const std::vector<const ClassCount*>& shown = decimals.empty() ? numbers : decimals;
  const auto is_known = [&](const ClassCount* label) { return census.IsKnownClass(label->name); };
  if (!is_continuous || rows <= census.words || std::ranges::any_of(shown, is_known)) {
    return absl::OkStatus();
  }
  return BadInput(
      "%s: the labels are numbers such as %s, with %s different values in %s rows. Use --task "
      "regress. If they are classes, give one of them as --keep-label.",
      shown[0]->where, Excerpt(shown[0]->name), WithCommas(values), WithCommas(rows));
}

}  // namespace drover
