#include "dataloader/preparation/preview.h"

#include <string>
#include <string_view>

#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int64_t kPreviewCharacters = 100;

}  // namespace

void AddToPreviews(const Paragraph& paragraph, const Tokenizer& tokenizer, PartProgress& progress) {
  if (paragraph.starts_document && progress.previews_size() == kPreviewDocuments) {
    progress.set_has_all_previews(true);
  }
  if (progress.has_all_previews()) return;
  if (paragraph.starts_document || progress.previews().empty()) progress.add_previews();
  std::string& preview = *progress.mutable_previews(progress.previews_size() - 1);
  // A preview that has been cut is longer than kPreviewCharacters, because of its "...".
  int64_t room = kPreviewCharacters - CountCharacters(preview);
  if (room < 0) return;

  std::string text = paragraph.starts_document ? "" : " ¶ ";
  text += paragraph.text;
  text += tokenizer.Decode(paragraph.ids);
  std::string_view rest = text;
  for (; room > 0 && !rest.empty(); --room) {
    const char32_t character = PopCharacter(rest);
    AppendUtf8(IsWhitespace(character) ? U' '
               : IsControl(character)  ? U'\uFFFD'
                                       : character,
               preview);
  }
  if (!rest.empty()) preview += "...";
}

}  // namespace drover
