#include "dataloader/formats/numbers.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

constexpr size_t kMaxNumberBytes = 400;  // Enough for any double in positional notation.

// Whether `groups` are the digits of a whole number in thousands, as "1", "234" and "567" are.
bool AreThousands(const std::vector<std::string_view>& groups) {
  const auto is_group = [](std::string_view group) {
    return group.size() == 3 && std::ranges::all_of(group, absl::ascii_isdigit);
  };
  int leading = 0;
  return absl::SimpleAtoi(groups[0], &leading) && leading != 0 && leading > -1000 &&
         leading < 1000 && std::all_of(groups.begin() + 1, groups.end(), is_group);
}

// Whether `text` has a digit before a hyphen, a slash or a colon. Tables have many such fields, and
// this test is much quicker than parsing them.
bool IsDateOrTime(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char first, char second) {
           return absl::ascii_isdigit(first) && (second == '-' || second == '/' || second == ':');
         }) != text.end();
}

}  // namespace

std::optional<double> ParseNumber(std::string_view text, char decimal_mark) {
  text = absl::StripAsciiWhitespace(text);
  if (text.empty() || text.size() > kMaxNumberBytes || absl::ascii_isalpha(text[0])) {
    return std::nullopt;
  }
  double number = 0;
  if (decimal_mark != '.' || !absl::SimpleAtod(text, &number)) {
    if (IsDateOrTime(text)) return std::nullopt;
    const std::string plain =
        absl::StrReplaceAll(text, {{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}});
    const size_t mark = std::min(plain.find(decimal_mark), plain.size());
    const std::vector<std::string_view> groups =
        absl::StrSplit(std::string_view(plain).substr(0, mark), absl::ByAnyChar("., '"));
    if (groups.size() > 1 && !AreThousands(groups)) return std::nullopt;
    const std::string fraction = mark < plain.size() ? "." + plain.substr(mark + 1) : "";
    if (!absl::SimpleAtod(absl::StrCat(absl::StrJoin(groups, ""), fraction), &number)) {
      return std::nullopt;
    }
  }
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<double> ParseNumber(std::string_view text) {
  const std::optional<double> number = ParseNumber(text, '.');
  return number ? number : ParseNumber(text, ',');
}

}  // namespace drover
