// Helpers for implementing Tokenizer::EncodeWithOffsets. They trace the bytes of normalised text
// back to the original text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Splits UTF-8 `text` into its code points. An invalid byte counts as one.
std::vector<std::string_view> SplitCharacters(std::string_view text);

// A text under normalisation, which remembers for each of its bytes the original characters that
// produced it.
class AlignedText {
 public:
  explicit AlignedText(std::string_view original);

  // Replaces the text with `normalize(text)`.
  //
  // `split` must cut the text into the units that `normalize` rewrites independently: normalising
  // the units one by one must give as many bytes in total as normalising the whole text.
  void Apply(
      absl::FunctionRef<std::string(std::string_view)> normalize,
      absl::FunctionRef<std::vector<std::string_view>(std::string_view)> split = SplitCharacters);

  std::string_view text() const { return text_; }

  // Returns the bytes of the original text that produced `bytes`, a non-empty range of text().
  Range OriginOf(Range bytes) const {
    return {origins_[bytes.begin].begin, origins_[bytes.end - 1].end};
  }

 private:
  std::string text_;
  std::vector<Range> origins_;  // One range of the original text for each byte of `text_`.
};

// Splits `text` at ASCII whitespace, calls `encode_word` on each word, and joins the results.
//
// `encode_word` returns offsets within its word, which may overlap or leave gaps. Here, overlapping
// ranges are merged, and characters that normalisation dropped, such as a stripped accent, join the
// token before them.
TokensWithOffsets EncodeWordByWord(
    std::string_view text, absl::FunctionRef<TokensWithOffsets(std::string_view)> encode_word);

}  // namespace drover
