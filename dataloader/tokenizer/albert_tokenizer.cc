#include "dataloader/tokenizer/albert_tokenizer.h"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/pieces.h"
#include "dataloader/tokenizer/spiece.pb.h"
#include "dataloader/tokenizer/tokenizer_json.h"
#include "dataloader/tokenizer/unigram.h"

namespace drover {
namespace {

constexpr std::string_view kWordStart = "▁";

// ALBERT never emits a piece such as "2006,": the comma stands alone. As in its released
// tokenizer.json, such pieces get a prohibitive score.
bool EndsInDigitAndComma(std::string_view piece) {
  return piece.size() > 1 && piece.back() == ',' && absl::ascii_isdigit(piece[piece.size() - 2]);
}

// ALBERT's rule, extended from English letters to those of other scripts that use spaces. Digits,
// lone punctuation and spaceless scripts start a word at every piece.
bool ContinuesWord(std::string_view piece) {
  const std::u32string characters = ToUtf32(piece);
  if (characters.size() == 1 && IsPunctuation(characters[0])) return false;
  return std::ranges::all_of(characters, [](char32_t c) {
    if (c < 0x80 && IsPunctuation(c)) return c != '\'' && c != '<' && c != '=' && c != '>';
    const bool spaced = c < 0x0E00 || (c >= 0x10A0 && c < 0x1400) || (c >= 0x1E00 && c < 0x2000) ||
                        (c >= 0xAC00 && c < 0xD800);
    return spaced && (IsLetter(c) || IsMark(c));
  });
}

class AlbertTokenizer final : public Tokenizer {
 public:
  absl::Status Load(std::string model, std::optional<TextSettings> settings) {
    model_ = std::move(model);
    SpieceModel fields;
    if (!fields.ParseFromString(model_) || !processor_.LoadFromSerializedProto(model_).ok()) {
      return BadInput("this is neither a SentencePiece model nor a UTF-8 vocab.txt");
    }
    if (fields.trainer_spec().model_type() != 1) {
      return BadInput("only unigram SentencePiece models are supported. Use `drover vocab`.");
    }
    character_map_ = fields.normalizer_spec().precompiled_charsmap();

    for (TokenId id = 0; id < processor_.GetPieceSize(); ++id) {
      vocabulary_.pieces.push_back(processor_.IdToPiece(id));
    }
    RETURN_IF_ERROR(FindSpecialIds("<pad>", "<unk>", vocabulary_));

    for (TokenId id = 0; id < vocabulary_.size(); ++id) {
      const std::string& piece = vocabulary_.pieces[id];
      vocabulary_.continues_word.push_back(!vocabulary_.IsSpecial(id) && ContinuesWord(piece));
      scores_.push_back(processor_.GetScore(id) - (EndsInDigitAndComma(piece) ? 100.0 : 0.0));
    }
    unigram_ = Unigram(vocabulary_, scores_);
    settings_ = settings.value_or(GuessSettings(vocabulary_));
    return absl::OkStatus();
  }

  void Encode(std::string_view text, std::vector<TokenId>& ids) const override {
    const std::string normal = processor_.Normalize(NormaliseForAlbert(text, settings_));
    for (const std::string_view word : absl::StrSplit(normal, kWordStart, absl::SkipEmpty())) {
      unigram_.Encode(absl::StrCat(kWordStart, word), ids);
    }
  }

  std::string Decode(std::span<const TokenId> ids) const override {
    std::string text;
    for (const TokenId id : ids) {
      if (vocabulary_.IsSpecial(id) && id != vocabulary_.unknown) text += kWordStart;
      text += vocabulary_.pieces[id];
    }
    return std::string(absl::StripAsciiWhitespace(absl::StrReplaceAll(text, {{kWordStart, " "}})));
  }

  absl::Status Save(const Path& folder) const override {
    RETURN_IF_ERROR(MakeFolders(folder));
    RETURN_IF_ERROR(WriteFileAtomically(folder / kSentencePieceFile, model_));
    RETURN_IF_ERROR(
        WriteUnigramTokenizerJson(folder, vocabulary_, scores_, character_map_, settings_));
    return WriteTokenizerConfig(
        folder, vocabulary_,
        {{"tokenizer_class", "AlbertTokenizer"},
         {"do_lower_case", settings_.lowercase},
         {"keep_accents", !settings_.strip_accents},
         {"model_input_names", {"input_ids", "token_type_ids", "attention_mask"}}});
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }
  std::string fingerprint() const override { return Fingerprint(model_, settings_); }

 private:
  std::string model_;
  std::string character_map_;
  sentencepiece::SentencePieceProcessor processor_;
  Vocabulary vocabulary_;
  std::vector<double> scores_;
  Unigram unigram_;
  TextSettings settings_;
};

}  // namespace

std::string NormaliseForAlbert(std::string_view text, TextSettings settings) {
  std::u32string characters = ToUtf32(absl::StrReplaceAll(text, {{"``", "\""}, {"''", "\""}}));
  if (settings.strip_accents) {
    characters = Decompose(characters, /*compatibility=*/true);
    std::erase_if(characters, IsMark);
  }
  if (settings.lowercase) characters = Lowercase(characters);
  std::string result;
  result.reserve(text.size());
  for (const char32_t c : characters) AppendUtf8(IsWhitespace(c) ? U' ' : c, result);
  return result;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(
    std::string model, std::optional<TextSettings> settings) {
  auto tokenizer = std::make_unique<AlbertTokenizer>();
  RETURN_IF_ERROR(tokenizer->Load(std::move(model), settings));
  return tokenizer;
}

}  // namespace drover
