#include "dataloader/formats/end_of_text.h"

#include "absl/strings/ascii.h"
#include "dataloader/text/sentences.h"
#include "dataloader/text/unicode.h"

namespace drover {

size_t FindDocumentSeparator(std::string_view line) {
  for (size_t at = 0; (at = line.find(kEndOfTextMarker, at)) != std::string_view::npos; ++at) {
    const std::string_view before = line.substr(0, at);
    const std::string_view after = line.substr(at + kEndOfTextMarker.size());
    const bool ends_text = Trim(before).empty() || EndsSentence(Trim(before)) ||
                           IsLetter(LastCharacter(before)) || absl::ascii_isdigit(before.back());
    const bool goes_on = after.starts_with(' ') && IsLowercase(FirstCharacter(Trim(after)));
    if (ends_text && !goes_on) return at;
  }
  return std::string_view::npos;
}

}  // namespace drover
