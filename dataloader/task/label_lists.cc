#include "dataloader/task/label_lists.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The separators that are detected. If a set has several, the earliest here separates its classes,
// and the others are part of their names.
constexpr std::string_view kSeparators = "\n|;,";
constexpr size_t kMaxCellsKept = 10'000;
constexpr size_t kMaxKeptCellBytes = 1000;

// Returns the number of `parts` if there are several and each is a 0 or 1, and otherwise 0.
size_t CountIndicators(const std::vector<std::string>& parts) {
  const auto is_indicator = [](const std::string& part) { return AsIndicator(part).has_value(); };
  return parts.size() > 1 && std::ranges::all_of(parts, is_indicator) ? parts.size() : 0;
}

}  // namespace

template <typename Delimiter>
std::vector<std::string> LabelLists::PartsOf(const Item& item,
                                             const std::optional<Delimiter>& delimiter) const {
  std::vector<std::string_view> parts(item.labels().begin(), item.labels().end());
  if (!delimiter || std::ranges::binary_search(whole_classes_, item.label())) {
    parts.emplace_back(item.label());
  } else if (!item.label().empty()) {
    parts = absl::StrSplit(item.label(), *delimiter);
  }
  std::vector<std::string> kept;
  for (const std::string_view part : parts) {
    // AsLabel cannot fail on a string.
    std::string label = AsLabel(std::string(part)).value_or("");
    if (!label.empty()) kept.push_back(std::move(label));
  }
  return kept;
}

void LabelLists::Observe(const Item& item) {
  const std::string& cell = item.label();
  for (const char separator : kSeparators) {
    if (absl::StrContains(cell, separator) && !absl::StrContains(separators_seen_, separator)) {
      separators_seen_ += separator;
    }
  }
  if (cell.size() <= kMaxKeptCellBytes &&
      (cells_.size() < kMaxCellsKept || cells_.contains(cell))) {
    ++cells_[cell];
  }
  const std::vector<std::string> parts = PartsOf(item, std::optional(absl::ByAnyChar("|;, ")));
  if (!parts.empty()) ++lists_by_indicator_count_[CountIndicators(parts)];
}

// A list such as 0,1 may also name two classes, so all lists must be like it. A longer one repeats
// a value and can mean nothing else, so it is enough that those are the commonest.
size_t LabelLists::ChooseIndicatorCount() const {
  if (lists_by_indicator_count_.empty()) return 0;
  const size_t commonest = std::ranges::max_element(lists_by_indicator_count_, {}, [](auto& entry) {
                             return entry.second;
                           })->first;
  return commonest > 2 || lists_by_indicator_count_.size() == 1 ? commonest : 0;
}

// Spaces separate the classes if most cells that have one are made of cells that stand alone.
bool LabelLists::UsesSpaces() const {
  int64_t balance = 0;
  for (const auto& [cell, count] : cells_) {
    const std::vector<std::string> parts = absl::StrSplit(cell, ' ', absl::SkipEmpty());
    if (parts.size() < 2) continue;
    const auto stands_alone = [&](const std::string& part) { return cells_.contains(part); };
    balance += std::ranges::all_of(parts, stands_alone) ? count : -count;
  }
  return balance > 0;
}

void LabelLists::FindJoinedParts() {
  std::set<std::string_view> parts;
  for (const auto& [cell, count] : cells_) {
    for (const std::string_view part : absl::StrSplit(cell, separator_)) parts.insert(Trim(part));
  }
  for (const std::string_view part : parts) {
    const std::vector<std::string_view> pieces =
        absl::StrSplit(part, absl::ByAnyChar(kSeparators), absl::SkipWhitespace());
    const auto is_class = [&](std::string_view piece) { return parts.contains(Trim(piece)); };
    if (pieces.size() > 1 && std::ranges::all_of(pieces, is_class)) joined_parts_.emplace(part);
  }
}

void LabelLists::Decide(std::string separator, std::vector<std::string> names,
                        std::vector<std::string> whole_classes) {
  indicator_count_ = ChooseIndicatorCount();
  separator_ = std::move(separator);
  names_ = std::move(names);
  whole_classes_ = std::move(whole_classes);
  whole_classes_.insert(whole_classes_.end(), names_.begin(), names_.end());
  std::ranges::sort(whole_classes_);
  if (!separator_.empty()) return;
  if (const size_t first = kSeparators.find_first_of(separators_seen_);
      first != std::string_view::npos) {
    separator_ = kSeparators[first];
    FindJoinedParts();
  } else if (indicator_count_ > 0 || UsesSpaces()) {
    separator_ = " ";
  }
}

absl::Status LabelLists::Split(Item& item) const {
  std::vector<std::string> parts =
      PartsOf(item, separator_.empty() ? std::nullopt : std::optional(absl::ByString(separator_)));
  if (indicator_count_ > 0 && !parts.empty() && CountIndicators(parts) != indicator_count_) {
    return BadInput(
        "the other records have a 0 or 1 for each of %d classes, but this one has %s. Repair it.",
        indicator_count_, Excerpt(absl::StrJoin(parts, ",")));
  }
  item.clear_label();
  item.clear_labels();
  for (size_t i = 0; i < parts.size(); ++i) {
    std::string& label = parts[i];
    if (joined_parts_.contains(label) && !std::ranges::binary_search(whole_classes_, label)) {
      return BadInput(
          "%s joins classes with another separator than the other records do. Use just one, or "
          "give it as --keep-label if it is a class.",
          Excerpt(label));
    }
    if (indicator_count_ > 0) {
      if (AsIndicator(label) != true) continue;
      label = std::to_string(i);
    }
    if (!names_.empty() &&
        (indicator_count_ > 0 || !std::ranges::binary_search(whole_classes_, label))) {
      RETURN_IF_ERROR(NameClass(names_, label));
    }
    if (!label.empty()) item.add_labels(label);
  }
  return absl::OkStatus();
}

bool LabelLists::Recurs(const std::string& cell) const {
  if (cells_.size() >= kMaxCellsKept || !cells_.contains(cell) || cells_.at(cell) > 1) return true;
  const std::vector<std::string> parts =
      absl::StrSplit(cell, absl::ByAnyChar("|;, "), absl::SkipEmpty());
  return parts.empty() || std::ranges::any_of(cells_, [&](const auto& other) {
           return other.first != cell && std::ranges::any_of(parts, [&](const std::string& part) {
                    return absl::StrContains(other.first, part);
                  });
         });
}

}  // namespace drover
