#include "dataloader/task/label_lists.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The separators that are detected. If a set has several, the earliest here separates its classes,
// and the others are part of their names.
constexpr std::string_view kSeparators = "|;,";
constexpr size_t kMaxCellsKept = 10'000;
constexpr size_t kMaxKeptCellBytes = 1000;

}  // namespace

std::vector<std::string> LabelLists::PartsOf(const Item& item, std::string_view separators) const {
  std::vector<std::string_view> parts(item.labels().begin(), item.labels().end());
  if (separators.empty() || std::ranges::binary_search(whole_classes_, item.label())) {
    parts.emplace_back(item.label());
  } else if (!item.label().empty()) {
    parts = absl::StrSplit(item.label(), absl::ByAnyChar(separators));
  }
  std::vector<std::string> kept;
  for (const std::string_view part : parts) {
    // A text always is a label.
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
  if (!has_only_indicators_) return;
  const std::vector<std::string> parts = PartsOf(item, "|;, ");
  const auto is_indicator = [](const std::string& part) { return AsIndicator(part).has_value(); };
  has_only_indicators_ = parts.size() > 1 &&
                         parts.size() == indicator_count_.value_or(parts.size()) &&
                         std::ranges::all_of(parts, is_indicator);
  indicator_count_ = parts.size();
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

void LabelLists::Decide(std::string separator, std::vector<std::string> names,
                        std::vector<std::string> whole_classes) {
  separator_ = std::move(separator);
  names_ = std::move(names);
  whole_classes_ = std::move(whole_classes);
  whole_classes_.insert(whole_classes_.end(), names_.begin(), names_.end());
  std::ranges::sort(whole_classes_);
  if (!separator_.empty()) return;
  if (const size_t first = kSeparators.find_first_of(separators_seen_);
      first != std::string_view::npos) {
    separator_ = kSeparators[first];
  } else if (has_only_indicators_ || UsesSpaces()) {
    separator_ = " ";
  }
}

absl::Status LabelLists::Split(Item& item) const {
  std::vector<std::string> parts = PartsOf(item, separator_);
  item.clear_label();
  item.clear_labels();
  for (size_t i = 0; i < parts.size(); ++i) {
    std::string& label = parts[i];
    if (has_only_indicators_) {
      if (AsIndicator(label) != true) continue;
      label = std::to_string(i);
    }
    if (!names_.empty() &&
        (has_only_indicators_ || !std::ranges::binary_search(whole_classes_, label))) {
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
