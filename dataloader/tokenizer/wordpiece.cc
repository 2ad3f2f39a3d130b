#include "dataloader/tokenizer/wordpiece.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/text/scripts.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/offsets.h"
#include "dataloader/tokenizer/pieces.h"

namespace drover {
namespace {

constexpr std::string_view kContinuation = "##";
constexpr size_t kMaxWordCharacters = 100;  // A longer word becomes the unknown token.

// Returns whether `c` is a CJK ideograph. The ranges are those that Transformers uses, which omit
// U+2B820 to U+2B91F.
bool IsIdeograph(char32_t c) {
  return (c >= 0x3400 && c <= 0x4DBF) || (c >= 0x4E00 && c <= 0x9FFF) ||
         (c >= 0xF900 && c <= 0xFAFF) || (c >= 0x20000 && c <= 0x2A6DF) ||
         (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

// Removes the first word from `text` and returns it. A space or a punctuation mark is a word by
// itself; any other word runs up to the next space or punctuation mark.
std::string_view PopWord(std::string_view& text) {
  size_t length = 0;
  while (length < text.size()) {
    if (absl::ascii_isalnum(text[length])) {
      ++length;
      continue;
    }
    std::string_view rest = text.substr(length);
    const char32_t c = PopCharacter(rest);
    const bool stands_alone = c == ' ' || IsPunctuation(c);
    if (!stands_alone || length == 0) length = text.size() - rest.size();
    if (stands_alone) break;
  }
  return std::exchange(text, text.substr(length)).substr(0, length);
}

// Splits text at whitespace and punctuation, and each word into the longest pieces that match.
class WordPiece final : public Tokenizer {
 public:
  WordPiece(Vocabulary vocabulary, TextSettings settings)
      : vocabulary_(std::move(vocabulary)), settings_(settings) {
    for (TokenId id = 0; id < vocabulary_.size(); ++id) {
      std::string_view piece = vocabulary_.pieces[id];
      const bool continues = absl::ConsumePrefix(&piece, kContinuation);
      // In a script without spaces a "word" may be a whole clause, which is too long for whole-word
      // masking. So each piece of such a script counts as a word.
      vocabulary_.continues_word.push_back(continues && !IsSpaceless(FirstCharacter(piece)));
      // A special token never comes from text, even if it is spelled like a word.
      if (vocabulary_.IsSpecial(id) && id != vocabulary_.unknown) continue;
      (continues ? continuations_ : beginnings_)[piece] = id;
      max_piece_bytes_ = std::max(max_piece_bytes_, piece.size());
    }
  }

  void Encode(std::string_view text, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const override {
    // No normalisation step looks past a space, so splitting first changes nothing, and lets most
    // runs of text take the ASCII fast path.
    std::string normalized;
    for (const std::string_view run : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
      Normalize(run, normalized);
      for (std::string_view rest = normalized; !rest.empty();) {
        const std::string_view word = PopWord(rest);
        if (word == " " || EncodeWord(word, ids)) continue;
        ids.push_back(vocabulary_.unknown);
        on_unknown(word);
      }
    }
  }

  TokensWithOffsets EncodeWithOffsets(std::string_view text) const override {
    return EncodeWordByWord(text, [this](std::string_view run) { return EncodeRun(run); });
  }

  std::string Decode(std::span<const TokenId> ids) const override {
    std::string text;
    for (const TokenId id : ids) {
      const std::string& piece = vocabulary_.pieces[id];
      const bool joins = piece.starts_with(kContinuation) && !text.empty();
      if (!joins && !text.empty()) text += ' ';
      text += joins ? piece.substr(kContinuation.size()) : piece;
    }
    return text;
  }

  absl::Status Save(const Path& folder) const override {
    RETURN_IF_ERROR(MakeFolders(folder));
    RETURN_IF_ERROR(WriteFileAtomically(folder / kWordPieceFile, Lines()));
    return WriteTokenizerConfig(folder, vocabulary_,
                                {{"tokenizer_class", "BertTokenizer"},
                                 {"do_lower_case", settings_.lowercase},
                                 {"strip_accents", settings_.strip_accents}});
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }
  std::string fingerprint() const override {
    return Fingerprint(Lines() + DescribeUnusualNames(vocabulary_, BertSpecialTokens()), settings_);
  }

 private:
  // Returns the contents of vocab.txt.
  std::string Lines() const { return absl::StrJoin(vocabulary_.pieces, "\n") + "\n"; }

  // Tokenizes `run`, which has no ASCII whitespace, and reports the offsets within it.
  TokensWithOffsets EncodeRun(std::string_view run) const {
    AlignedText aligned(run);
    aligned.Apply([this](std::string_view text) {
      std::string normalized;
      Normalize(text, normalized);
      return normalized;
    });
    TokensWithOffsets tokens;
    for (std::string_view rest = aligned.text(); !rest.empty();) {
      int64_t begin = rest.data() - aligned.text().data();
      const std::string_view word = PopWord(rest);
      if (word == " ") continue;
      const size_t first = tokens.ids.size();
      if (!EncodeWord(word, tokens.ids)) {
        tokens.ids.push_back(vocabulary_.unknown);
        tokens.offsets.push_back(aligned.OriginOf({begin, begin + std::ssize(word)}));
        continue;
      }
      for (size_t i = first; i < tokens.ids.size(); ++i) {
        const int64_t end = begin + std::ssize(vocabulary_.pieces[tokens.ids[i]]) -
                            (i == first ? 0 : std::ssize(kContinuation));
        tokens.offsets.push_back(aligned.OriginOf({begin, end}));
        begin = end;
      }
    }
    return tokens;
  }

  // Overwrites `normalized` with the result of BERT's normalizer for `text`.
  void Normalize(std::string_view text, std::string& normalized) const {
    if (IsPrintableAscii(text)) {
      normalized = text;
      if (settings_.lowercase) absl::AsciiStrToLower(&normalized);
    } else {
      normalized.clear();
      for (const char32_t c : NormalizeUnicode(text)) AppendUtf8(c, normalized);
    }
  }

  // Drops control characters, turns all whitespace into ' ', puts spaces around CJK ideographs, and
  // then strips accents and lowercases if the settings ask for it.
  std::u32string NormalizeUnicode(std::string_view text) const {
    std::u32string result;
    result.reserve(text.size());
    while (!text.empty()) {
      const char32_t c = PopCharacter(text);
      if (c == U'\uFFFD' || (IsControl(c) && c != '\t' && c != '\n' && c != '\r')) continue;
      if (IsIdeograph(c)) {
        result += {' ', c, ' '};
      } else {
        result += IsWhitespace(c) ? U' ' : c;
      }
    }
    if (settings_.strip_accents) {
      result = Decompose(result, /*compatibility=*/false);
      std::erase_if(result, IsNonspacingMark);
    }
    return settings_.lowercase ? Lowercase(result) : result;
  }

  // Appends the pieces of `word` to `ids`, greedily taking the longest match. Returns false and
  // appends nothing if the word is too long, or if some part of it matches no piece.
  bool EncodeWord(std::string_view word, std::vector<TokenId>& ids) const {
    if (word.size() > kMaxWordCharacters &&
        std::cmp_greater(CountCharacters(word), kMaxWordCharacters)) {
      return false;
    }
    const size_t first = ids.size();
    for (std::string_view rest = word; !rest.empty();) {
      const auto& pieces = ids.size() == first ? beginnings_ : continuations_;
      auto match = pieces.end();
      for (size_t length = std::min(rest.size(), max_piece_bytes_);
           length > 0 && match == pieces.end(); --length) {
        match = pieces.find(rest.substr(0, length));
      }
      if (match == pieces.end()) {
        ids.resize(first);
        return false;
      }
      ids.push_back(match->second);
      rest.remove_prefix(match->first.size());
    }
    return true;
  }

  Vocabulary vocabulary_;
  TextSettings settings_;
  size_t max_piece_bytes_ = 0;
  absl::flat_hash_map<std::string, TokenId> beginnings_;     // The pieces that can start a word.
  absl::flat_hash_map<std::string, TokenId> continuations_;  // The "##" pieces, keyed without "##".
};

}  // namespace

std::vector<std::string> SplitVocabularyLines(std::string_view lines) {
  std::vector<std::string> pieces;
  lines = absl::StripSuffix(absl::StripPrefix(lines, kByteOrderMark), "\n");
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    pieces.emplace_back(absl::StripTrailingAsciiWhitespace(line));
  }
  return pieces;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeWordPiece(std::string_view lines,
                                                         std::optional<TextSettings> settings,
                                                         const SpecialTokens& names) {
  Vocabulary vocabulary{.pieces = SplitVocabularyLines(lines)};
  for (TokenId id = 0; id < vocabulary.size(); ++id) {
    if (FindInvalidUtf8(vocabulary.pieces[id]) != std::string_view::npos) {
      return BadInput("line %d is not UTF-8. Convert the file.", id + 1);
    }
  }
  RETURN_IF_ERROR(FindSpecialIds(names.Or(BertSpecialTokens()), vocabulary));
  const TextSettings chosen = settings.value_or(GuessSettings(vocabulary.pieces));
  return std::make_unique<WordPiece>(std::move(vocabulary), chosen);
}

}  // namespace drover
