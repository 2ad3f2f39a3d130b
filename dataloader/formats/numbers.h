// Parses numbers as spreadsheets write them, with a decimal point or comma and grouped digits.
#pragma once

#include <optional>
#include <string_view>

namespace drover {

// Returns the finite number that `text` spells if its decimal mark is `decimal_mark`, '.' or ','.
// The other mark, a space or an apostrophe may separate groups of three digits. So "1,234" is a
// number with either mark, and "4,25" only with the comma.
std::optional<double> ParseNumber(std::string_view text, char decimal_mark);

// Like ParseNumber, with the decimal point if that gives a number, and otherwise with the comma.
std::optional<double> ParseNumber(std::string_view text);

}  // namespace drover
