#include "dataloader/tokenizer/load.h"

#include "common/json.h"
#include "dataloader/tokenizer/albert_tokenizer.h"
#include "dataloader/tokenizer/wordpiece.h"

namespace drover {
namespace {

absl::StatusOr<Path> FindVocabulary(const Path& path) {
  if (!IsFolder(path) && Exists(path)) return path;
  for (const Path& folder : {path, path / "tokenizer"}) {
    for (const char* name : {kSentencePieceFile, kWordPieceFile}) {
      if (Exists(folder / name)) return folder / name;
    }
  }
  return BadInput(
      "%s %s. Give a %s, a SentencePiece model, or a folder with one; `drover vocab` "
      "makes one.",
      path.string(), Exists(path) ? "holds no tokenizer" : "does not exist", kWordPieceFile);
}

absl::StatusOr<TextSettings> ParseSettings(const Json& config, bool sentencepiece) {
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

}  // namespace

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path) {
  ASSIGN_OR_RETURN(const Path file, FindVocabulary(path));
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(file));
  const bool sentencepiece = contents.find('\0') != std::string::npos;

  std::optional<TextSettings> settings;
  if (const Path config = file.parent_path() / "tokenizer_config.json"; Exists(config)) {
    ASSIGN_OR_RETURN(const Json json, ReadJsonObject(config));
    const absl::StatusOr<TextSettings> parsed = ParseSettings(json, sentencepiece);
    if (!parsed.ok()) return Annotate(parsed.status(), config.string());
    settings = *parsed;
  }
  auto tokenizer =
      sentencepiece ? MakeAlbertTokenizer(contents, settings) : MakeWordPiece(contents, settings);
  if (!tokenizer.ok()) return Annotate(tokenizer.status(), file.string());
  return tokenizer;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         std::string_view fingerprint) {
  ASSIGN_OR_RETURN(std::unique_ptr<Tokenizer> tokenizer, LoadTokenizer(path));
  if (!fingerprint.empty() && tokenizer->fingerprint() != fingerprint) {
    return Damaged(
        "the vocabulary in %s does not match the recorded one (fingerprint %s instead "
        "of %s). Put the original tokenizer files back.",
        path.string(), tokenizer->fingerprint(), fingerprint);
  }
  return tokenizer;
}

}  // namespace drover
