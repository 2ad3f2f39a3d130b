#include "dataloader/tokenizer/load.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/json.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/albert_tokenizer.h"
#include "dataloader/tokenizer/import_json.h"
#include "dataloader/tokenizer/pieces.h"
#include "dataloader/tokenizer/wordpiece.h"

namespace drover {
namespace {

constexpr int64_t kMaxFileBytes = 64 << 20;
constexpr int64_t kMaxLines = 1 << 22;

// Reads the case and accent settings from `config`, a parsed tokenizer_config.json. If `config` has
// no "do_lower_case" and a tokenizer.json gave settings in `own`, those are returned instead.
absl::StatusOr<TextSettings> ParseSettings(const Json& config, bool sentencepiece,
                                           std::optional<TextSettings> own) {
  if (own && !config.contains("do_lower_case")) return *own;
  TextSettings settings;
  ASSIGN_OR_RETURN(settings.lowercase, ValueOr(config, "do_lower_case", true));
  if (sentencepiece) {
    ASSIGN_OR_RETURN(const bool keep_accents, ValueOr(config, "keep_accents", false));
    settings.strip_accents = !keep_accents;
    return settings;
  }
  ASSIGN_OR_RETURN(settings.strip_accents, ValueOr(config, "strip_accents", settings.lowercase));
  ASSIGN_OR_RETURN(const bool split_ideographs, ValueOr(config, "tokenize_chinese_chars", true));
  if (!split_ideographs) return BadInput("Drover supports only \"tokenize_chinese_chars\": true");
  return settings;
}

// Reads a vocabulary file. Unless it is named *.json, a file with a NUL byte is taken to be a
// SentencePiece model, and any other file to be a vocab.txt.
absl::StatusOr<TokenizerParts> ReadParts(const Path& file) {
  ASSIGN_OR_RETURN(std::string contents, ReadFile(file, kMaxFileBytes));
  absl::StatusOr<TokenizerParts> parts = TokenizerParts();
  if (file.extension() == ".json") {
    parts = ImportTokenizerJson(contents);
  } else if (std::ranges::count(contents, '\n') > kMaxLines) {
    // This also limits a binary SentencePiece model, in which each piece has two protobuf field
    // tags that equal '\x0A', the newline byte.
    parts =
        BadInput("it has more than %d lines, which is the limit for a vocabulary. Check the path.",
                 kMaxLines);
  } else if (contents.find('\0') == std::string::npos) {
    parts->wordpiece_lines = std::move(contents);
  } else if (auto model = ParseSentencePiece(std::move(contents)); model.ok()) {
    parts->unigram = *std::move(model);
  } else {
    parts = model.status();
  }
  if (!parts.ok()) return Annotate(parts.status(), file.string());
  return parts;
}

// Returns an error if the added_tokens.json at `list` exists and adds a token. The vocabulary's own
// special tokens are allowed, because some versions of Transformers list them there.
absl::Status CheckNoAddedTokens(const Path& list, const Vocabulary& vocabulary) {
  const Json added = ReadJsonObject(list).value_or(Json::object());
  for (const auto& [token, id] : added.items()) {
    if (id.is_number_unsigned() && id < vocabulary.size() && vocabulary.IsSpecial(id)) continue;
    return BadInput(
        "%s has the added token %s, but Drover supports only the vocabulary's own. Use a tokenizer "
        "without added tokens.",
        list.string(), Dump(token));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Path> FindVocabulary(const Path& path) {
  if (!IsFolder(path) && Exists(path)) return path;
  for (const Path& folder : {path, path / "tokenizer"}) {
    for (const char* name : {kSentencePieceFile, kWordPieceFile, kTokenizerJsonFile}) {
      if (Exists(folder / name)) return folder / name;
    }
  }
  return BadInput(
      "%s %s. Give a %s, a SentencePiece model, a tokenizer.json, or a folder with one; `drover "
      "vocab` makes one.",
      path.string(), Exists(path) ? "holds no tokenizer" : "does not exist", kWordPieceFile);
}

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         SettingOverrides overrides) {
  ASSIGN_OR_RETURN(const Path file, FindVocabulary(path));
  ASSIGN_OR_RETURN(TokenizerParts parts, ReadParts(file));
  const bool sentencepiece = !parts.unigram.pieces.empty();
  if (const Path config = file.parent_path() / kTokenizerConfigFile; Exists(config)) {
    ASSIGN_OR_RETURN(const Json json, ReadJsonObject(config));
    const absl::StatusOr<TextSettings> parsed = ParseSettings(json, sentencepiece, parts.settings);
    if (!parsed.ok()) return Annotate(parsed.status(), config.string());
    parts.settings = *parsed;
  }
  if (overrides.lowercase || overrides.strip_accents) {
    const std::vector<std::string> lines =
        absl::StrSplit(absl::StripPrefix(parts.wordpiece_lines, kByteOrderMark), '\n');
    const TextSettings own =
        parts.settings.value_or(GuessSettings(sentencepiece ? parts.unigram.pieces : lines));
    parts.settings = {overrides.lowercase.value_or(own.lowercase),
                      overrides.strip_accents.value_or(own.strip_accents)};
  }
  auto tokenizer = sentencepiece ? MakeAlbertTokenizer(std::move(parts.unigram), parts.settings)
                                 : MakeWordPiece(parts.wordpiece_lines, parts.settings);
  if (!tokenizer.ok()) return Annotate(tokenizer.status(), file.string());
  RETURN_IF_ERROR(
      CheckNoAddedTokens(file.parent_path() / "added_tokens.json", (*tokenizer)->vocabulary()));
  return tokenizer;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         std::string_view fingerprint) {
  ASSIGN_OR_RETURN(std::unique_ptr<Tokenizer> tokenizer, LoadTokenizer(path));
  if (!fingerprint.empty() && tokenizer->fingerprint() != fingerprint) {
    return Damaged(
        "the vocabulary in %s does not match the recorded one (fingerprint %s instead of %s). "
        "Put the original tokenizer files back.",
        path.string(), tokenizer->fingerprint(), fingerprint);
  }
  return tokenizer;
}

}  // namespace drover
