#include "dataloader/tokenizer/albert_tokenizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/character_map.h"
#include "dataloader/tokenizer/export_json.h"
#include "dataloader/tokenizer/offsets.h"
#include "dataloader/tokenizer/pieces.h"
#include "dataloader/tokenizer/unigram.h"

namespace drover {
namespace {

// SentencePiece puts this character (U+2581) before each word, in place of a space.
constexpr std::string_view kWordStart = "▁";

// Returns whether whole-word masking treats `piece` as part of the word before it. This is ALBERT's
// rule, extended from English letters to the letters of other scripts that use spaces. A piece with
// digits, a lone punctuation mark and a piece of a script without spaces each start a new word.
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

// Calls `visit` with a view of each word of `normalized`, without its word-start mark. Words are
// separated by spaces and by literal word-start marks, so a word after a mark can be empty.
template <typename Visitor>
void ForEachWord(std::string_view normalized, Visitor visit) {
  for (std::string_view run : absl::StrSplit(normalized, ' ', absl::SkipEmpty())) {
    absl::ConsumePrefix(&run, kWordStart);
    for (const std::string_view word : absl::StrSplit(run, kWordStart)) visit(word);
  }
}

// Normalises text, splits it into words, and segments each word with the unigram model.
class AlbertTokenizer final : public Tokenizer {
 public:
  absl::Status Load(UnigramModel model, std::optional<TextSettings> settings,
                    const SpecialTokens& names) {
    model_ = std::move(model);
    ASSIGN_OR_RETURN(map_, CharacterMap::Parse(model_.character_map));
    std::string ascii('~' - ' ' + 1, ' ');
    std::iota(ascii.begin(), ascii.end(), ' ');
    map_keeps_ascii_ = map_.Apply(ascii) == ascii;
    vocabulary_.pieces = model_.pieces;
    RETURN_IF_ERROR(FindSpecialIds(names.Or(AlbertSpecialTokens()), vocabulary_));
    for (TokenId id = 0; id < vocabulary_.size(); ++id) {
      vocabulary_.continues_word.push_back(!vocabulary_.IsSpecial(id) &&
                                           ContinuesWord(vocabulary_.pieces[id]));
    }
    unigram_ = Unigram(vocabulary_, model_.scores, model_.reserved_ids);
    settings_ = settings.value_or(GuessSettings(vocabulary_.pieces));
    const NormalizerSteps standard = AlbertSteps(settings_, !model_.character_map.empty());
    steps_ = model_.steps ? WithSettings(*model_.steps, settings_) : standard;
    has_albert_steps_ = steps_ == standard;
    return absl::OkStatus();
  }

  void Encode(std::string_view text, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const override {
    std::string normalized(text);
    for (const NormalizerStep step : steps_) {
      normalized = NeedsMap(step, normalized) ? map_.Apply(normalized)
                                              : ApplyStep(step, std::move(normalized));
    }
    if (!IsPrintableAscii(normalized)) normalized = WithPlainSpaces(normalized);
    std::string marked;
    ForEachWord(normalized, [&](std::string_view word) {
      unigram_.Encode(marked.assign(kWordStart).append(word), ids, on_unknown);
    });
  }

  TokensWithOffsets EncodeWithOffsets(std::string_view text) const override {
    return EncodeWordByWord(text, [this](std::string_view run) { return EncodeRun(run); });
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
    if (!model_.file.empty()) {
      RETURN_IF_ERROR(WriteFileAtomically(folder / kSentencePieceFile, model_.file));
    }
    RETURN_IF_ERROR(
        WriteUnigramTokenizerJson(folder, *this, model_.scores, model_.character_map, steps_));
    // Transformers' AlbertTokenizer replaces the normalizer in tokenizer.json with its own, takes
    // id 1 for the unknown token, and expects ALBERT's names. Any other tokenizer names the generic
    // class.
    const bool is_albert = has_albert_steps_ && vocabulary_.unknown == 1 &&
                           DescribeUnusualNames(vocabulary_, AlbertSpecialTokens()).empty();
    return WriteTokenizerConfig(
        folder, vocabulary_,
        {{"tokenizer_class", is_albert ? "AlbertTokenizer" : "PreTrainedTokenizerFast"},
         {"do_lower_case", settings_.lowercase},
         {"keep_accents", !settings_.strip_accents},
         {"model_input_names", {"input_ids", "token_type_ids", "attention_mask"}}});
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }

  // Scores are rounded to three decimals, so that the fingerprint is the same whether the model was
  // read from spiece.model or from a tokenizer.json, which may store fewer digits.
  std::string fingerprint() const override {
    std::string contents = model_.character_map;
    for (size_t id = 0; id < model_.pieces.size(); ++id) {
      absl::StrAppend(&contents, "\n", model_.pieces[id], "\t",
                      std::llround(1000 * model_.scores[id]));
    }
    if (!has_albert_steps_) {
      contents += "\nsteps";
      for (const NormalizerStep step : steps_)
        absl::StrAppend(&contents, " ", static_cast<int>(step));
    }
    return Fingerprint(contents + DescribeUnusualNames(vocabulary_, AlbertSpecialTokens()),
                       settings_);
  }

 private:
  // Returns whether `step` is the character map, and the map might change `text`.
  bool NeedsMap(NormalizerStep step, std::string_view text) const {
    return step == NormalizerStep::kCharacterMap && !(map_keeps_ascii_ && IsPrintableAscii(text));
  }

  // Normalises `original` as Encode does, while tracking where each byte came from.
  AlignedText NormalizeAligned(std::string_view original) const {
    AlignedText aligned(original);
    for (const NormalizerStep step : steps_) {
      if (NeedsMap(step, aligned.text())) {
        aligned.Apply([&](std::string_view text) { return map_.Apply(text); },
                      [&](std::string_view text) { return map_.SplitUnits(text); });
      } else {
        aligned.Apply([&](std::string_view text) { return ApplyStep(step, std::string(text)); },
                      [&](std::string_view text) { return SplitUnitsOfStep(step, text); });
      }
    }
    aligned.Apply(WithPlainSpaces);
    return aligned;
  }

  // Tokenizes `run`, which has no ASCII whitespace, and reports the offsets within it.
  TokensWithOffsets EncodeRun(std::string_view run) const {
    const AlignedText aligned = NormalizeAligned(run);
    TokensWithOffsets tokens;
    ForEachWord(aligned.text(), [&](std::string_view word) {
      const int64_t word_begin = word.data() - aligned.text().data();
      const int64_t mark_begin = word_begin - std::ssize(kWordStart);
      // Usually the mark is not in the text. A token that is only the mark then has no bytes of its
      // own, and is attributed to the word's first byte.
      const bool mark_is_literal = aligned.text().substr(0, word_begin).ends_with(kWordStart);
      const int64_t first_byte = mark_is_literal ? mark_begin : word_begin;
      const std::string marked = absl::StrCat(kWordStart, word);
      for (const auto& [id, text] : unigram_.Tokenize(marked)) {
        const int64_t begin = mark_begin + (text.data() - marked.data());
        tokens.ids.push_back(id);
        tokens.offsets.push_back(aligned.OriginOf(
            {std::max(begin, first_byte), std::max(begin + std::ssize(text), first_byte + 1)}));
      }
    });
    return tokens;
  }

  UnigramModel model_;
  CharacterMap map_;
  bool map_keeps_ascii_ = false;  // True if `map_` leaves printable ASCII unchanged.
  Vocabulary vocabulary_;
  Unigram unigram_;
  TextSettings settings_;
  NormalizerSteps steps_;
  bool has_albert_steps_ = true;  // False if a tokenizer.json gave non-standard steps.
};

}  // namespace

std::string NormalizeForAlbert(std::string_view text, TextSettings settings) {
  std::string result(text);
  for (const NormalizerStep step : AlbertSteps(settings, /*has_character_map=*/false)) {
    result = ApplyStep(step, std::move(result));
  }
  return result;
}

std::string WithPlainSpaces(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const char32_t c = PopCharacter(text);
    AppendUtf8(IsWhitespace(c) ? U' ' : c, result);
  }
  return result;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(UnigramModel model,
                                                               std::optional<TextSettings> settings,
                                                               const SpecialTokens& names) {
  auto tokenizer = std::make_unique<AlbertTokenizer>();
  RETURN_IF_ERROR(tokenizer->Load(std::move(model), settings, names));
  return tokenizer;
}

}  // namespace drover
