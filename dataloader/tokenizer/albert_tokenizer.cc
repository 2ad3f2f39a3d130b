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
#include "dataloader/tokenizer/pieces.h"
#include "dataloader/tokenizer/unigram.h"

namespace drover {
namespace {

constexpr std::string_view kWordStart = "▁";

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
  absl::Status Load(UnigramModel model, std::optional<TextSettings> settings) {
    model_ = std::move(model);
    ASSIGN_OR_RETURN(map_, CharacterMap::Parse(model_.character_map));
    std::string ascii('~' - ' ' + 1, ' ');
    std::iota(ascii.begin(), ascii.end(), ' ');
    map_keeps_ascii_ = map_.Apply(ascii) == ascii;
    vocabulary_.pieces = model_.pieces;
    RETURN_IF_ERROR(FindSpecialIds("<pad>", "<unk>", vocabulary_));
    for (TokenId id = 0; id < vocabulary_.size(); ++id) {
      vocabulary_.continues_word.push_back(!vocabulary_.IsSpecial(id) &&
                                           ContinuesWord(vocabulary_.pieces[id]));
    }
    unigram_ = Unigram(vocabulary_, model_.scores);
    settings_ = settings.value_or(GuessSettings(vocabulary_.pieces));
    const NormalizerSteps usual = AlbertSteps(settings_, !model_.character_map.empty());
    steps_ = model_.steps ? WithSettings(*model_.steps, settings_) : usual;
    has_albert_steps_ = steps_ == usual;
    return absl::OkStatus();
  }

  void Encode(std::string_view text, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const override {
    std::string normal(text);
    for (const NormalizerStep step : steps_) {
      const bool maps =
          step == NormalizerStep::kCharacterMap && !(map_keeps_ascii_ && IsPrintableAscii(normal));
      normal = maps ? map_.Apply(normal) : ApplyStep(step, std::move(normal));
    }
    if (!IsPrintableAscii(normal)) normal = WithPlainSpaces(normal);
    std::string word;
    for (std::string_view stretch : absl::StrSplit(normal, ' ', absl::SkipEmpty())) {
      absl::ConsumePrefix(&stretch, kWordStart);
      for (const std::string_view part : absl::StrSplit(stretch, kWordStart)) {
        unigram_.Encode(word.assign(kWordStart).append(part), ids, on_unknown);
      }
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
    if (!model_.file.empty()) {
      RETURN_IF_ERROR(WriteFileAtomically(folder / kSentencePieceFile, model_.file));
    }
    RETURN_IF_ERROR(WriteUnigramTokenizerJson(folder, vocabulary_, model_.scores,
                                              model_.character_map, steps_));
    // Transformers' class for ALBERT may put its own steps in place of those in tokenizer.json.
    return WriteTokenizerConfig(
        folder, vocabulary_,
        {{"tokenizer_class", has_albert_steps_ ? "AlbertTokenizer" : "PreTrainedTokenizerFast"},
         {"do_lower_case", settings_.lowercase},
         {"keep_accents", !settings_.strip_accents},
         {"model_input_names", {"input_ids", "token_type_ids", "attention_mask"}}});
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }

  // The same whether the model came as spiece.model or as tokenizer.json, which may round scores.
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
    return Fingerprint(contents, settings_);
  }

 private:
  UnigramModel model_;
  CharacterMap map_;
  bool map_keeps_ascii_ = false;
  Vocabulary vocabulary_;
  Unigram unigram_;
  TextSettings settings_;
  NormalizerSteps steps_;
  bool has_albert_steps_ = true;
};

}  // namespace

std::string NormaliseForAlbert(std::string_view text, TextSettings settings) {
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

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(
    UnigramModel model, std::optional<TextSettings> settings) {
  auto tokenizer = std::make_unique<AlbertTokenizer>();
  RETURN_IF_ERROR(tokenizer->Load(std::move(model), settings));
  return tokenizer;
}

}  // namespace drover
