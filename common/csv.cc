#include "common/csv.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace drover {

std::string CsvCell(std::string text) {
  const size_t first = text.find_first_not_of(" \n");
  const bool is_signed_digits =
      first != std::string::npos && (text[first] == '-' || text[first] == '+') &&
      text.find_first_not_of("0123456789.,%", first + 1) == std::string::npos;
  if (double number = 0; !is_signed_digits && first != std::string::npos &&
                         text.find_first_of("=+-@\t\r") == first &&
                         !absl::SimpleAtod(text, &number)) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace drover
