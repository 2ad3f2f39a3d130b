#include "dataloader/task/label_rules.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/console.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/task/label_checks.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/missing_labels.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Returns the decimal mark for labels such as 1,250, which are numbers with either. The set's other
// labels decide.
absl::StatusOr<char> ChooseDecimalMark(const LabelCensus& census) {
  const NumberLabels& numbers = census.numbers;
  if (census.options.decimal_mark != 0) return census.options.decimal_mark;
  if (numbers.shows_point != numbers.shows_comma) return numbers.shows_comma ? ',' : '.';
  // A point is the usual decimal mark, so 1.250 is in doubt only beside labels such as 4,5 or 980.
  const bool doubts_point =
      numbers.shows_comma || (!numbers.shows_point && numbers.has_whole_above_nine);
  const std::optional<ClassCount>& unclear =
      doubts_point && !numbers.ambiguous_comma ? numbers.ambiguous_point : numbers.ambiguous_comma;
  if (!unclear || !HasNumberLabels(census.task)) return '.';
  return BadInput(
      "%s: the label %s could have a decimal mark or a thousands separator. Give --decimal-mark "
      "comma or --decimal-mark point.",
      unclear->where, Excerpt(unclear->name));
}

// Returns a class name with a decimal point for a decimal comma. Among whole numbers, it also turns
// forms such as 1.00 and 1.0e+00 into 1. Beside other labels, those may be codes.
std::string AsPlainNumber(const std::string& name, char decimal_mark, const LabelCensus& census) {
  const std::optional<double> number = ParseNumber(name, decimal_mark);
  if (!number || name.find_first_not_of("+-0123456789") == std::string::npos) return name;
  const bool has_point_or_minus =
      absl::StrContains(name, decimal_mark) || name.starts_with("\u2212");
  if (has_point_or_minus && census.words == 0 && !census.numbers.has_fraction) {
    return absl::StrFormat("%.0f", *number);
  }
  if (decimal_mark != ',' || !absl::StrContains(name, ',')) return name;
  return std::string(absl::StripSuffix(absl::StrReplaceAll(name, {{".", ""}, {",", "."}}), ".0"));
}

// Returns an error if every row of the set has one of the `missing` labels.
absl::Status CheckHasLabels(const LabelCensus& census, const std::vector<ClassCount>& missing,
                            std::string_view input) {
  if (missing.empty() || missing.size() < census.labels.classes().size() || census.words > 0 ||
      census.numbers.count > census.numbers.minus_ones) {
    return absl::OkStatus();
  }
  std::vector<std::string> marks;
  marks.reserve(missing.size());
  for (const ClassCount& label : missing) {
    marks.push_back(label.name.empty() || label.name == kMissingLabel ? "empty"
                                                                      : Excerpt(label.name));
  }
  return BadInput(
      "%s has no labels: each is %s, as in the test split of many published sets. Training and "
      "scoring need labels, so give another file, such as the validation split. To apply a model "
      "to this one, use `drover predict`.",
      input, ShortList(marks));
}

}  // namespace

absl::StatusOr<LabelRules> LabelRules::Decide(const LabelCensus& census, std::string_view input) {
  const Head head = SpecOf(census.task).head;
  if (head == HEAD_CLASSES) {
    RETURN_IF_ERROR(CheckLabelsAreNotLists(census));
    RETURN_IF_ERROR(CheckFirstExamples(census));
    RETURN_IF_ERROR(CheckLabelsAreNotContinuous(census));
  }
  if (head == HEAD_MULTILABEL) RETURN_IF_ERROR(CheckFirstLists(census));
  ASSIGN_OR_RETURN(const std::vector<ClassCount> missing, FindMissingLabels(census));
  RETURN_IF_ERROR(CheckHasLabels(census, missing, input));
  LabelRules rules;
  rules.labels_are_values_ = HasNumberLabels(census.task);
  ASSIGN_OR_RETURN(rules.decimal_mark_, ChooseDecimalMark(census));
  for (const auto& [name, where, items] : missing) {
    rules.replacements_[name] = std::nullopt;
    if (name.empty() || name == kMissingLabel || !IsUserDefined(census.task) ||
        census.IsGivenAsMissing(name)) {
      continue;
    }
    rules.missing_marks_.push_back(absl::StrCat(Excerpt(name), " (", WithCommas(items), ")"));
  }
  if (head == HEAD_CLASSES) rules.RespellClasses(census);
  if (head == HEAD_MULTILABEL) {
    const LabelOptions& options = census.options;
    std::vector<std::string> whole = options.kept;
    if (options.model_classes)
      std::ranges::move(options.model_classes(), std::back_inserter(whole));
    rules.lists_.emplace(census.lists).Decide(options.separator, census.declared_classes, whole);
  }
  return rules;
}

// Gives the labels that differ only in case, spaces or hyphens their commonest spelling, and writes
// numbers plainly.
void LabelRules::RespellClasses(const LabelCensus& census) {
  std::map<std::string, std::vector<ClassCount>> by_canonical_name;
  for (const ClassCount& label : census.labels.classes()) {
    const std::string& name = label.name;
    if (replacements_.contains(name)) continue;
    const std::string plain = AsPlainNumber(name, decimal_mark_, census);
    if (plain != name && !census.IsKnownClass(name)) {
      replacements_[name] = plain;
    } else {
      by_canonical_name[CanonicalClassName(name)].push_back(label);
    }
  }
  for (auto& [canonical_name, spellings] : by_canonical_name) {
    if (spellings.size() == 1) continue;
    // Spellings stay apart if the user asks for that, or if the model has several of them.
    const auto is_known = [&](const ClassCount& label) { return census.IsKnownClass(label.name); };
    const bool model_has_several = std::ranges::count_if(spellings, is_known) > 1;
    std::erase_if(spellings, [&](const ClassCount& label) {
      return std::ranges::count(census.options.kept, label.name) > 0 ||
             (model_has_several && is_known(label));
    });
    if (spellings.empty()) continue;
    const std::string commonest = std::ranges::max(spellings, {}, &ClassCount::items).name;
    for (const auto& [name, where, items] : spellings) {
      if (name == commonest) continue;
      replacements_[name] = commonest;
      merges_.push_back(
          absl::StrCat(Excerpt(name), " (", WithCommas(items), ") as ", Excerpt(commonest)));
    }
  }
}

absl::StatusOr<bool> LabelRules::Apply(Item& item) const {
  const std::string& label = item.label();
  if (const auto found = replacements_.find(label); found != replacements_.end()) {
    if (found->second) item.set_label(*found->second);
    return found->second.has_value();
  }
  if (lists_) RETURN_IF_ERROR(lists_->Split(item));
  if (!labels_are_values_) return true;
  std::optional<double> number = ParseNumber(label, decimal_mark_);
  if (!number) number = ParseNumber(label);
  if (number) item.set_label(absl::StrFormat("%.17g", *number));
  return true;
}

void LabelRules::Report(std::string_view input) const {
  if (!missing_marks_.empty()) {
    Say("%s: these labels count as missing, unless given as --keep-label: %s", input,
        ShortList(missing_marks_));
  }
  if (!merges_.empty()) {
    Say("%s: these spellings are merged, unless given as --keep-label: %s", input,
        ShortList(merges_));
  }
}

}  // namespace drover
