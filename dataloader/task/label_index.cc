#include "dataloader/task/label_index.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Whether `brief` abbreviates `full`, as "pos" does "positive". The cut must fall between two
// letters, so "class1" does not abbreviate "class10", and "not" does not abbreviate "not_spam".
bool Abbreviates(std::string_view brief, std::string_view full) {
  return !brief.empty() && absl::ascii_isalpha(brief.back()) && absl::ConsumePrefix(&full, brief) &&
         !full.empty() && absl::ascii_isalpha(full.front());
}

}  // namespace

std::string CanonicalClassName(std::string_view name) {
  std::string canonical;
  for (const char32_t c : Lowercase(ToUtf32(name))) {
    AppendUtf8(c == ' ' || c == '-' ? U'_' : c, canonical);
  }
  return canonical;
}

LabelIndex::LabelIndex(const TaskInfo& task)
    : names_(task.labels().begin(), task.labels().end()),
      published_(SpecOf(task.task()).classes.begin(), SpecOf(task.task()).classes.end()),
      trained_elsewhere_(task.numbered_labels()),
      is_tagging_(task.task() == TASK_TOKENS),
      tags_(is_tagging_ ? names_ : std::vector<std::string>()) {
  std::ranges::transform(names_, std::back_inserter(canonical_names_), CanonicalClassName);
  // emplace never overwrites, so exact names take precedence over canonical names and numbers.
  const int count = task.labels_size();
  for (int i = 0; i < count; ++i) by_spelling_.emplace(names_[i], i);
  for (int i = 0; i < count; ++i) by_spelling_.emplace(canonical_names_[i], i);
  if (task.has_first_label_number()) {
    for (int i = 0; i < count; ++i) by_spelling_[std::to_string(task.first_label_number() + i)] = i;
  } else if (trained_elsewhere_) {
    for (int i = 0; i < count; ++i) {
      by_spelling_.emplace(absl::StripPrefix(canonical_names_[i], "label_"), i);
    }
    if (published_.empty()) MatchLeadingNumbers();
  }
  if (!published_.empty()) MatchPublishedClasses();
}

// Accepts "3" for the class "3 stars", if every name starts with a number of its own.
void LabelIndex::MatchLeadingNumbers() {
  std::map<std::string, int> spellings;
  for (int i = 0; i < std::ssize(names_); ++i) {
    const std::string_view name = names_[i];
    const std::optional<double> number =
        ParseNumber(name.substr(0, name.find_first_not_of("0123456789.", 1)), '.');
    if (!number || !spellings.emplace(absl::StrFormat("%.15g", *number), i).second) return;
  }
  by_spelling_.merge(spellings);
}

// Replaces the accepted spellings with the task's published class names and their numbers. Leaves
// no spellings at all unless the model's classes match the published ones one to one.
void LabelIndex::MatchPublishedClasses() {
  std::map<std::string, int> spellings;
  std::set<int> outputs;
  for (size_t i = 0; i < published_.size(); ++i) {
    const std::string number = std::to_string(i);
    std::optional<int> output = FindSpelling(published_[i]);
    if (!output) output = FindAbbreviation(published_[i]);
    // Published models agree on the numbering of GLUE's two-class tasks, so LABEL_0 and LABEL_1 can
    // be trusted there. They do not agree on the numbering of MNLI's three classes.
    if (!output && published_.size() == 2) output = FindSpelling(number);
    if (!output) break;
    spellings[number] = spellings[published_[i]] = *output;
    outputs.insert(*output);
  }
  if (outputs.size() != names_.size() || outputs.size() != published_.size()) spellings.clear();
  by_spelling_ = std::move(spellings);
}

std::optional<int> LabelIndex::FindSpelling(const std::string& label) const {
  auto found = by_spelling_.find(label);
  if (found == by_spelling_.end()) found = by_spelling_.find(CanonicalClassName(label));
  return found == by_spelling_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int> LabelIndex::FindAbbreviation(std::string_view label) const {
  const std::string canonical = CanonicalClassName(label);
  const auto matches = [&](const std::string& name) {
    return Abbreviates(name, canonical) || Abbreviates(canonical, name);
  };
  if (!trained_elsewhere_ || std::ranges::count_if(canonical_names_, matches) != 1) {
    return std::nullopt;
  }
  return static_cast<int>(std::ranges::find_if(canonical_names_, matches) -
                          canonical_names_.begin());
}

absl::StatusOr<int> LabelIndex::Find(const std::string& label, std::string_view where) const {
  if (const std::optional<int> output = FindSpelling(label)) return *output;
  if (!published_.empty()) {
    // Hugging Face's metadata has names such as "neg" and "pos".
    const auto is_abbreviated = [canonical = CanonicalClassName(label)](const std::string& name) {
      return canonical.size() >= 3 && Abbreviates(canonical, name);
    };
    if (const auto name = std::ranges::find_if(published_, is_abbreviated);
        name != published_.end() && matches_published_classes()) {
      return by_spelling_.at(*name);
    }
    return BadInput(
        "%s: the label %s is none of the task's: %s. Correct it, or give it as --missing-label to "
        "leave its rows out.",
        where, Excerpt(label), ListFields(published_));
  }
  if (const std::optional<int> output = FindAbbreviation(label)) return *output;
  return BadInput("%s: the label %s was not seen in training, which had: %s. Correct it, or %s.",
                  where, Excerpt(label), ListFields(names_),
                  trained_elsewhere_
                      ? "give --class-order with your names for those classes, in that order"
                      : "give it as --missing-label to leave its rows out");
}

absl::Status LabelIndex::CheckAll(const std::vector<ClassCount>& classes) const {
  if (is_tagging_) {
    for (const ClassCount& tag : classes) RETURN_IF_ERROR(tags_.Check(tag.name, tag.where));
    return absl::OkStatus();
  }
  const bool any_spelled_out = std::ranges::any_of(
      classes, [&](const ClassCount& found) { return FindSpelling(found.name).has_value(); });
  std::map<int, const std::string*> first_spellings;
  const ClassCount* abbreviated = nullptr;
  for (const ClassCount& found : classes) {
    const auto& [name, where, items] = found;
    if (!FindSpelling(name)) abbreviated = &found;
    ASSIGN_OR_RETURN(const int output, Find(name, where));
    const std::string& first = *first_spellings.emplace(output, &name).first->second;
    if (CanonicalClassName(first) == CanonicalClassName(name)) continue;
    if (FindSpelling(first) && FindSpelling(name)) continue;
    return BadInput(
        "%s: the labels %s and %s both match the model's class %s. Spell them alike, or give "
        "--class-order.",
        where, Excerpt(first), Excerpt(name), Excerpt(names_[output]));
  }
  // If the set spells other classes in full, then a label such as "career" is more likely a new
  // class than another spelling of the model's "car".
  if (abbreviated == nullptr || !any_spelled_out) return absl::OkStatus();
  return BadInput(
      "%s: the label %s was not seen in training, which had: %s. If it is one of those, give "
      "--class-order.",
      abbreviated->where, Excerpt(abbreviated->name), ListFields(names_));
}

absl::StatusOr<std::optional<int>> LabelIndex::FindPositive(const std::string& named) const {
  if (named.empty()) {
    return names_.size() == 2 && FindSpelling("0") ? FindSpelling("1") : std::nullopt;
  }
  if (const absl::StatusOr<int> output = Find(named, ""); output.ok()) return *output;
  if (names_.empty()) {
    return BadInput("--positive-class goes with a task of classes. Leave it out.");
  }
  return BadInput("--positive-class is %s, but must be one of: %s", Excerpt(named),
                  ListFields(published_.empty() ? names_ : published_));
}

}  // namespace drover
