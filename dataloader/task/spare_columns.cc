#include "dataloader/task/spare_columns.h"

#include <utility>

#include "absl/strings/match.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kRecordsToSample = 1000;

// Three words or more, and few digits, which rules out dates and addresses. In the scripts that are
// written without spaces, from Thai to Chinese, two letters count as a word.
bool IsProse(std::string_view text) {
  int half_words = 0;
  int letters = 0;
  int digits = 0;
  bool after_space = true;
  for (text = text.substr(0, 1024); !text.empty();) {
    const char32_t c = PopCharacter(text);
    digits += c >= '0' && c <= '9' ? 1 : 0;
    after_space |= IsWhitespace(c);
    if (!IsLetter(c)) continue;
    ++letters;
    const bool unspaced = (c >= 0x0E00 && c < 0x1800) || (c >= 0x3040 && c < 0xA000);
    const bool starts_word = std::exchange(after_space, false);
    half_words += unspaced ? 1 : (starts_word ? 2 : 0);
  }
  return half_words >= 6 && letters > 2 * digits;
}

}  // namespace

absl::Status SpareColumns::Add(const Json& record) {
  if (records_ == kRecordsToSample) return absl::OkStatus();
  for (const auto& [name, value] : record.items()) {
    // A column such as label_text spells out the label.
    if (IsAssigned(name, used_) || absl::StartsWithIgnoreCase(name, "label")) continue;
    if (value.is_string() && IsProse(value.get_ref<const std::string&>())) ++prose_values_[name];
  }
  return ++records_ == kRecordsToSample ? Check() : absl::OkStatus();
}

absl::Status SpareColumns::Check() const {
  for (const auto& [name, count] : prose_values_) {
    if (4 * count < records_) continue;
    return BadInput(
        "the column %s holds text that the model would not see. Give --text-column and "
        "--pair-column to choose two texts, or --text-column alone for one.",
        Excerpt(name));
  }
  return absl::OkStatus();
}

}  // namespace drover
