#include "dataloader/formats/totals_row.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/header.h"
#include "dataloader/formats/numbers.h"

namespace drover {
namespace {

constexpr size_t kMaxCaptionBytes = 64;

constexpr size_t kMaxRememberedValues = 24;  // Enough for the steps of any rating scale.

// A sum of a few rows can equal an example's value by chance. These are the least ratios of a sum
// to its column's largest value that rule that out: after a number that may be the row's id, and
// under a caption that names no statistic, where the column must also have kMinUncaptionedRows.
constexpr double kMinRatioAfterId = 2;
constexpr double kMinUncaptionedRatio = 3;
constexpr int64_t kMinUncaptionedRows = 8;
// Under a caption such as "Total", a number this many times the largest value is no example.
constexpr double kOutOfRangeRatio = 2;

constexpr auto kStatisticNames = std::to_array<std::string_view>(
    {"total",        "totals", "grand total", "subtotal", "sum",    "count",   "average",
     "avg",          "mean",   "min",         "max",      "gesamt", "summe",   "mittelwert",
     "durchschnitt", "totale", "totaal",      "suma",     "somme",  "moyenne", "promedio",
     "gemiddelde",   "合計",   "合计",        "总计",     "平均"});
// The statistics that are not computed here. None of these names is a likely text for an example.
constexpr auto kUncheckedStatisticNames =
    std::to_array<std::string_view>({"median", "variance", "standard deviation", "std dev",
                                     "std. dev.", "stddev", "stdev", "std", "standardabweichung"});

// The longest of these names, with a colon.
constexpr size_t kMaxNameBytes =
    1 + std::max(std::ranges::max(kStatisticNames, {}, &std::string_view::size).size(),
                 std::ranges::max(kUncheckedStatisticNames, {}, &std::string_view::size).size());

// Returns `field` as it is compared with kStatisticNames.
std::string CaptionOf(std::string_view field) {
  if (field.size() > kMaxCaptionBytes) return "";
  return absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(field), ":"));
}

bool NamesUncheckedStatistic(std::string_view caption) {
  return std::ranges::count(kUncheckedStatisticNames, caption) > 0;
}

bool NamesStatistic(std::string_view caption) {
  return std::ranges::count(kStatisticNames, caption) > 0 || NamesUncheckedStatistic(caption);
}

// Whether a word of `caption` names a statistic, as in "average score".
bool MentionsStatistic(std::string_view caption) {
  const std::vector<std::string_view> words = absl::StrSplit(caption, ' ');
  return std::ranges::any_of(words, NamesStatistic);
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

// The first field of a row that is neither blank nor a number.
struct ColumnTotals::Caption {
  std::string text;         // As CaptionOf returns it. Empty if the row has no such field.
  bool starts_row = false;  // Whether only blank fields precede it.
  bool is_name = false;     // Whether all of it names a statistic.
  bool is_only_text = false;
};

void ParseRowNumbers(const Row& row, RowNumbers& numbers) {
  numbers.resize(row.size());
  std::ranges::transform(row, numbers.begin(), NumberInField);
}

void ColumnTotals::Add(const RowNumbers& numbers) {
  columns_.resize(std::max(columns_.size(), numbers.size()));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<double>& number = numbers[i];
    if (!number) continue;
    Column& column = columns_[i];
    ++column.numbers;
    column.sum += *number;
    column.group_sum += *number;
    column.largest = std::max(column.largest, std::abs(*number));
    if (column.values.size() < kMaxRememberedValues &&
        std::ranges::count(column.values, *number) == 0) {
      column.values.push_back(*number);
    }
  }
}

void ColumnTotals::EndGroup() {
  for (Column& column : columns_) column.group_sum = 0;
}

bool ColumnTotals::Column::IsNearStatistic(double number) const {
  const auto is_near = [&](double value) {
    return std::abs(number - value) <= 0.5 + (1e-9 * std::abs(number));
  };
  return numbers > 1 &&
         (is_near(sum) || is_near(group_sum) || is_near(sum / static_cast<double>(numbers)));
}

ColumnTotals::Match ColumnTotals::Column::Compare(std::string_view field, double number,
                                                  const Caption& caption) const {
  const double size = std::abs(number);
  const double rounding = RoundingOf(field, number);
  const auto equals = [&](double value) {
    return numbers > 1 && std::abs(number - value) <= rounding;
  };
  const bool is_sum = equals(sum) || equals(group_sum);
  // Excel captions a subtotal with its group's name and "Total".
  if (is_sum && size > (caption.starts_row ? 1 : kMinRatioAfterId) * largest &&
      (caption.is_name || caption.text.ends_with(" total"))) {
    return Match::kYes;
  }
  if (is_sum && numbers >= kMinUncaptionedRows && size > kMinUncaptionedRatio * largest &&
      (!absl::StrContains(caption.text, ' ') || CouldBeColumnName(caption.text))) {
    return Match::kIfLast;
  }
  if (!caption.starts_row) return Match::kNo;
  if (caption.is_name && caption.is_only_text && numbers > 0 &&
      (size > std::max(1.0, kOutOfRangeRatio * largest) || NamesUncheckedStatistic(caption.text))) {
    return Match::kIfLast;
  }
  // Every row equals the mean of a constant column, such as a year.
  const bool is_mean = values.size() > 1 && equals(sum / static_cast<double>(numbers));
  if (!(is_mean || (is_sum && sum != 0)) || !MentionsStatistic(caption.text)) return Match::kNo;
  const bool is_ordinary = std::ranges::count(values, number) > 0 ||
                           (values.size() == kMaxRememberedValues && std::fmod(number, 1) == 0);
  // "Average" is a likely text for an example with an ordinary value, but "Total" is not.
  const bool could_be_example = is_ordinary && !(is_sum && caption.is_name);
  return could_be_example ? Match::kAmbiguousIfLast : Match::kIfLast;
}

ColumnTotals::Match ColumnTotals::Compare(const Row& row, const RowNumbers& numbers) const {
  const auto is_long = [](const std::string& field) { return field.size() > kMaxCaptionBytes; };
  if (columns_.size() < 2 || std::ranges::any_of(row, is_long)) return Match::kNo;
  const auto is_text = [&](const std::string& field) {
    return !numbers[&field - row.data()] && !IsBlank(field);
  };
  const auto text = std::ranges::find_if(row, is_text);
  const bool starts_row = std::all_of(row.begin(), text, IsBlank);
  const size_t columns = std::min(row.size(), columns_.size());
  // Most rows end here: none of their numbers is near a statistic, and they have no such caption.
  bool is_candidate = starts_row && HasStatisticCaption(row);
  for (size_t i = 0; i < columns && !is_candidate; ++i) {
    const std::optional<double>& number = numbers[i];
    is_candidate = number && columns_[i].IsNearStatistic(*number);
  }
  if (!is_candidate) return Match::kNo;

  Caption caption{.text = text == row.end() ? "" : CaptionOf(*text),
                  .starts_row = starts_row,
                  .is_only_text = text == row.end() || std::none_of(text + 1, row.end(), is_text)};
  caption.is_name = NamesStatistic(caption.text);
  if (!caption.is_only_text && !(caption.is_name && caption.starts_row)) return Match::kNo;
  if (caption.is_name && caption.starts_row && caption.text.ends_with("total") &&
      std::all_of(text + 1, row.end(), IsBlank)) {
    return Match::kIfLast;
  }
  Match match = Match::kNo;
  for (size_t i = 0; i < columns; ++i) {
    if (const std::optional<double>& number = numbers[i]) {
      match = std::max(match, columns_[i].Compare(row[i], *number, caption));
    }
  }
  return match;
}

bool HasStatisticCaption(const Row& row) {
  const auto first = std::ranges::find_if_not(row, IsBlank);
  return first != row.end() && absl::StripAsciiWhitespace(*first).size() <= kMaxNameBytes &&
         NamesStatistic(CaptionOf(*first));
}

bool ContinuesFooter(const Row& row) {
  const auto first = std::ranges::find_if_not(row, IsBlank);
  if (first == row.end() || (first->ends_with(':') && CouldBeColumnName(*first))) return true;
  const bool is_named = HasStatisticCaption(row);
  return std::all_of(first + 1, row.end(), [&](const std::string& field) {
    return IsBlank(field) || (is_named && NumberInField(field));
  });
}

}  // namespace drover
