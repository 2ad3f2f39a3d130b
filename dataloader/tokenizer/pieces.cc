#include "dataloader/tokenizer/pieces.h"

#include <algorithm>

#include "dataloader/text/unicode.h"

namespace drover {

absl::Status FindSpecialIds(std::string_view pad, std::string_view unknown,
                            Vocabulary& vocabulary) {
  const std::pair<std::string_view, TokenId*> specials[] = {{pad, &vocabulary.pad},
                                                            {unknown, &vocabulary.unknown},
                                                            {"[CLS]", &vocabulary.cls},
                                                            {"[SEP]", &vocabulary.sep},
                                                            {"[MASK]", &vocabulary.mask}};
  const std::vector<std::string>& pieces = vocabulary.pieces;
  for (const auto& [piece, id] : specials) {
    // If a piece is listed twice, Transformers uses the last id.
    const auto last = std::find(pieces.rbegin(), pieces.rend(), piece);
    if (last == pieces.rend()) {
      return BadInput(
          "the vocabulary has no %s token. Add it, or make a vocabulary with `drover vocab`.",
          piece);
    }
    *id = static_cast<TokenId>(pieces.rend() - last) - 1;
  }
  return absl::OkStatus();
}

TextSettings GuessSettings(std::span<const std::string> pieces) {
  bool cased = false;
  bool accented = false;
  for (const std::string& piece : pieces) {
    // Reserved tokens such as [CLS] and <pad> say nothing about the settings.
    if (piece.starts_with("[") || piece.starts_with("<")) continue;
    const std::u32string characters = ToUtf32(piece);
    cased |= Lowercase(characters) != characters;
    accented |= Decompose(characters, /*compatibility=*/false) != characters ||
                std::ranges::any_of(characters, IsNonspacingMark);
  }
  return {.lowercase = !cased, .strip_accents = !cased && !accented};
}

std::string Fingerprint(std::string_view vocabulary_bytes, TextSettings settings) {
  Checksum checksum;
  checksum.Update(vocabulary_bytes);
  checksum.Update(
      absl::StrFormat("lowercase=%d strip_accents=%d", settings.lowercase, settings.strip_accents));
  return checksum.Hex();
}

absl::Status WriteTokenizerConfig(const Path& folder, const Vocabulary& vocabulary, Json config) {
  config["pad_token"] = vocabulary.pieces[vocabulary.pad];
  config["unk_token"] = vocabulary.pieces[vocabulary.unknown];
  config["cls_token"] = vocabulary.pieces[vocabulary.cls];
  config["sep_token"] = vocabulary.pieces[vocabulary.sep];
  config["mask_token"] = vocabulary.pieces[vocabulary.mask];
  return WriteFileAtomically(folder / kTokenizerConfigFile, Dump(config, 2) + "\n");
}

}  // namespace drover
