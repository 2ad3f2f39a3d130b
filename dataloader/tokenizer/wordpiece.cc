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
#include "dataloader/tokenizer/pieces.h"

namespace drover {
namespace {

constexpr std::string_view kContinuation = "##";
constexpr size_t kLongestWord = 100;  // In characters. A longer one is unknown.

// Transformers' ranges, which leave out 2B820 to 2B91F.
bool IsIdeograph(char32_t c) {
  return (c >= 0x3400 && c <= 0x4DBF) || (c >= 0x4E00 && c <= 0x9FFF) ||
         (c >= 0xF900 && c <= 0xFAFF) || (c >= 0x20000 && c <= 0x2A6DF) ||
         (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

// Takes a space or a punctuation mark, or else all up to the next.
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

class WordPiece final : public Tokenizer {
 public:
  WordPiece(Vocabulary vocabulary, TextSettings settings)
      : vocabulary_(std::move(vocabulary)), settings_(settings) {
    for (TokenId id = 0; id < vocabulary_.size(); ++id) {
      std::string_view piece = vocabulary_.pieces[id];
      const bool continues = absl::ConsumePrefix(&piece, kContinuation);
      // Without spaces, a "word" may be a whole clause, and is too much to mask as one.
      vocabulary_.continues_word.push_back(continues && !IsSpaceless(FirstCharacter(piece)));
      (continues ? continuations_ : beginnings_)[piece] = id;
      longest_piece_ = std::max(longest_piece_, piece.size());
    }
  }

  // No step looks past a space, so only the stretches that are not plain ASCII take the long way.
  void Encode(std::string_view text, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const override {
    std::string normal;
    for (const std::string_view stretch : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
      if (IsPrintableAscii(stretch)) {
        normal = stretch;
        if (settings_.lowercase) absl::AsciiStrToLower(&normal);
      } else {
        normal.clear();
        for (const char32_t c : Normalise(stretch)) AppendUtf8(c, normal);
      }
      for (std::string_view rest = normal; !rest.empty();) {
        const std::string_view word = PopWord(rest);
        if (word == " " || EncodeWord(word, ids)) continue;
        ids.push_back(vocabulary_.unknown);
        on_unknown(word);
      }
    }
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
  std::string fingerprint() const override { return Fingerprint(Lines(), settings_); }

 private:
  std::string Lines() const { return absl::StrJoin(vocabulary_.pieces, "\n") + "\n"; }

  // Leaves ' ' as the only whitespace, and puts it around ideographs.
  std::u32string Normalise(std::string_view text) const {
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

  // Greedy, longest match first. If any part has no match, it adds nothing and returns false.
  bool EncodeWord(std::string_view word, std::vector<TokenId>& ids) const {
    if (word.size() > kLongestWord && std::cmp_greater(CountCharacters(word), kLongestWord)) {
      return false;
    }
    const size_t first = ids.size();
    for (std::string_view rest = word; !rest.empty();) {
      const auto& pieces = ids.size() == first ? beginnings_ : continuations_;
      auto match = pieces.end();
      for (size_t length = std::min(rest.size(), longest_piece_);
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
  size_t longest_piece_ = 0;
  absl::flat_hash_map<std::string, TokenId> beginnings_;
  absl::flat_hash_map<std::string, TokenId> continuations_;  // Without their "##".
};

}  // namespace

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeWordPiece(std::string_view lines,
                                                         std::optional<TextSettings> settings) {
  Vocabulary vocabulary;
  lines = absl::StripSuffix(absl::StripPrefix(lines, kByteOrderMark), "\n");
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    if (FindInvalidUtf8(line) != std::string_view::npos) {
      return BadInput("line %d is not UTF-8. Convert the file.", vocabulary.size() + 1);
    }
    vocabulary.pieces.emplace_back(absl::StripTrailingAsciiWhitespace(line));
  }
  RETURN_IF_ERROR(FindSpecialIds("[PAD]", "[UNK]", vocabulary));
  const TextSettings chosen = settings.value_or(GuessSettings(vocabulary.pieces));
  return std::make_unique<WordPiece>(std::move(vocabulary), chosen);
}

}  // namespace drover
