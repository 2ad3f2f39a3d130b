#include "dataloader/formats/totals_row.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/numbers.h"

namespace drover {
namespace {

constexpr size_t kMaxCaptionBytes = 64;

constexpr auto kStatisticNames = std::to_array<std::string_view>(
    {"total",  "totals", "grand total", "subtotal", "sum",  "count",  "average",
     "avg",    "mean",   "median",      "min",      "max",  "gesamt", "summe",
     "totale", "totaal", "suma",        "somme",    "合計", "合计",   "总计"});

// Returns `field` as it is compared with kStatisticNames.
std::string CaptionOf(std::string_view field) {
  if (field.size() > kMaxCaptionBytes) return "";
  return absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(field), ":"));
}

bool NamesStatistic(std::string_view caption) {
  return std::ranges::count(kStatisticNames, caption) > 0;
}

// Returns the number in `field`. A long field is not tried, which keeps a corpus's text cheap.
std::optional<double> NumberInField(std::string_view field) {
  return field.size() <= 32 ? ParseNumber(field) : std::nullopt;
}

// Returns how far `field`, a number, may be from the value that it was rounded from.
double RoundingOf(std::string_view field, double number) {
  const size_t mark = field.find_last_of(".,");
  const double half_digit = mark == std::string_view::npos
                                ? 0
                                : 0.5 * std::pow(0.1, static_cast<double>(field.size() - mark - 1));
  return half_digit + (1e-9 * std::abs(number));
}

}  // namespace

void ColumnTotals::Add(const Row& row) {
  columns_.resize(std::max(columns_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) {
    const std::optional<double> number = NumberInField(row[i]);
    if (!number) continue;
    Column& column = columns_[i];
    ++column.numbers;
    column.sum += *number;
    column.group_sum += *number;
    column.largest = std::max(column.largest, std::abs(*number));
  }
}

void ColumnTotals::EndGroup() {
  for (Column& column : columns_) column.group_sum = 0;
}

ColumnTotals::Match ColumnTotals::Compare(const Row& row) const {
  const auto is_long = [](const std::string& field) { return field.size() > kMaxCaptionBytes; };
  if (columns_.size() < 2 || std::ranges::any_of(row, is_long)) return Match::kNo;
  // Only one field, the caption, may be other than a number.
  const auto is_text = [](const std::string& field) {
    return !IsBlank(field) && !NumberInField(field);
  };
  const auto text = std::ranges::find_if(row, is_text);
  if (text != row.end() && std::any_of(text + 1, row.end(), is_text)) return Match::kNo;
  const std::string caption = text == row.end() ? "" : CaptionOf(*text);
  // A number before the caption may be the row's id, so only an evident sum counts there.
  const bool starts_row = std::all_of(row.begin(), text, IsBlank);
  const bool is_named = NamesStatistic(caption);
  Match match = Match::kNo;
  if (is_named && starts_row && caption.ends_with("total") &&
      std::all_of(text + 1, row.end(), IsBlank)) {
    match = Match::kIfLast;
  }
  for (size_t i = 0; i < std::min(row.size(), columns_.size()); ++i) {
    const std::optional<double> number = NumberInField(row[i]);
    if (!number) continue;
    const Column& column = columns_[i];
    const double size = std::abs(*number);
    const double rounding = RoundingOf(row[i], *number);
    const auto equals = [&](double value) {
      return column.numbers > 1 && std::abs(*number - value) <= rounding;
    };
    const bool is_sum = equals(column.sum) || equals(column.group_sum);
    // Excel captions a subtotal with its group's name and "Total".
    if (is_sum && size > (starts_row ? 1 : 2) * column.largest &&
        (is_named || caption.ends_with(" total"))) {
      return Match::kYes;
    }
    const bool is_mean = equals(column.sum / std::max(1.0, static_cast<double>(column.numbers)));
    const bool is_too_large = size > std::max(1.0, 2 * column.largest);
    // With another caption, or none, only a sum far above all the column's values is telling.
    const bool is_evident_sum = is_sum && column.numbers >= 8 && size > 3 * column.largest;
    if (is_evident_sum || (is_named && starts_row && (is_sum || is_mean || is_too_large)))
      match = Match::kIfLast;
  }
  return match;
}

bool ContinuesFooter(const Row& row) {
  const auto first = std::ranges::find_if_not(row, IsBlank);
  if (first == row.end()) return true;
  const bool is_named = NamesStatistic(CaptionOf(*first));
  return std::all_of(first + 1, row.end(), [&](const std::string& field) {
    return IsBlank(field) || (is_named && NumberInField(field));
  });
}

}  // namespace drover
