#include "dataloader/tokenizer/load.h"

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "dataloader/tokenizer/albert_tokenizer.h"
#include "dataloader/tokenizer/configured_tokenizer.h"
#include "dataloader/tokenizer/pieces.h"
#include "dataloader/tokenizer/tokenizer_config.h"
#include "dataloader/tokenizer/vocabulary_file.h"
#include "dataloader/tokenizer/wordpiece.h"

namespace drover {
namespace {

// A tokenizer's files, and what follows from them together.
struct TokenizerFiles {
  Path file;  // The vocabulary file.
  TokenizerParts parts;
  TokenizerConfig config;
  bool class_replaces_steps = false;  // Whether the class runs other steps than tokenizer.json has.
  bool adds_special_tokens = true;    // Whether Transformers puts special tokens around a text.

  bool is_json() const { return file.extension() == ".json"; }
};

// Settles the steps and settings of a tokenizer.json, in `files.parts`. BERT's and ALBERT's classes
// build their own steps from tokenizer_config.json, and any other class runs those of the file.
absl::Status SettleJsonSteps(TokenizerFiles& files) {
  TokenizerParts& parts = files.parts;
  const auto& [kind, name] = files.config.tokenizer_class;
  const bool sentencepiece = parts.sentencepiece();
  const bool fits = kind == (sentencepiece ? TokenizerKind::kAlbert : TokenizerKind::kBert);
  if (kind != TokenizerKind::kGeneric && !fits && !name.empty()) {
    return BadInput(
        "%s: its model is %s, but the tokenizer_class is \"%s\". To use the file as it is, set "
        "that to \"PreTrainedTokenizerFast\" in %s.",
        files.file.string(), sentencepiece ? "Unigram" : "WordPiece", name, kTokenizerConfigFile);
  }
  const bool rebuilds = fits && files.config.exists;
  if (!rebuilds) RETURN_IF_ERROR(Annotate(parts.text_steps, files.file.string()));
  // A model type that implies the other class, as in a BERT with a Unigram vocabulary, leaves the
  // steps as they are, but for a case setting that tokenizer_config.json spells out.
  if (rebuilds ||
      (kind != TokenizerKind::kGeneric && files.config.keys.contains("do_lower_case"))) {
    ASSIGN_OR_RETURN(const TextSettings settings, SettingsOfClass(files.config, sentencepiece));
    const NormalizerSteps standard = AlbertSteps(settings, !parts.unigram.character_map.empty());
    files.class_replaces_steps = !parts.text_steps.ok() ||
                                 settings.lowercase != parts.settings->lowercase ||
                                 settings.strip_accents != parts.settings->strip_accents ||
                                 (rebuilds && sentencepiece && parts.unigram.steps != standard);
    parts.settings = settings;
    if (rebuilds) parts.unigram.steps.reset();
  }
  // BERT's class also replaces the post-processor and the unknown token. ALBERT's keeps the file's.
  if (fits && !sentencepiece) {
    parts.special_tokens = {};
    return absl::OkStatus();
  }
  files.adds_special_tokens = fits || !parts.special_tokens.cls.empty();
  return Annotate(parts.post_processor, files.file.string());
}

absl::StatusOr<TokenizerFiles> ReadTokenizerFiles(const Path& path) {
  TokenizerFiles files;
  ASSIGN_OR_RETURN(files.file, FindVocabulary(path));
  const Path folder = files.file.parent_path();
  ASSIGN_OR_RETURN(files.config, ReadTokenizerConfig(folder));
  const auto& [kind, name] = files.config.tokenizer_class;
  if (IsFolder(path) && !files.is_json() && kind == TokenizerKind::kBert &&
      Exists(folder / kWordPieceFile)) {
    files.file = folder / kWordPieceFile;
  }
  ASSIGN_OR_RETURN(files.parts, ReadVocabularyFile(files.file));
  // The config of a generic class has no default settings, since they are in its tokenizer.json.
  const bool generic = kind == TokenizerKind::kGeneric && !name.empty();
  if (files.is_json()) {
    RETURN_IF_ERROR(SettleJsonSteps(files));
  } else if (files.config.exists && (!generic || files.config.keys.contains("do_lower_case"))) {
    ASSIGN_OR_RETURN(files.parts.settings,
                     SettingsOfClass(files.config, files.parts.sentencepiece()));
  }
  return files;
}

void ApplyOverrides(SettingOverrides overrides, TokenizerParts& parts) {
  if (!overrides.lowercase && !overrides.strip_accents) return;
  const TextSettings own = parts.settings.value_or(GuessSettings(
      parts.sentencepiece() ? parts.unigram.pieces : SplitVocabularyLines(parts.wordpiece_lines)));
  parts.settings = {overrides.lowercase.value_or(own.lowercase),
                    overrides.strip_accents.value_or(own.strip_accents)};
}

absl::StatusOr<std::unique_ptr<Tokenizer>> MakeTokenizer(const TokenizerFiles& files) {
  const TokenizerParts& parts = files.parts;
  const TokenizerConfig& config = files.config;
  const SpecialTokens names = parts.special_tokens.Or(config.special_tokens);
  auto base = parts.sentencepiece() ? MakeAlbertTokenizer(parts.unigram, parts.settings, names)
                                    : MakeWordPiece(parts.wordpiece_lines, parts.settings, names);
  if (!base.ok()) return Annotate(base.status(), files.file.string());

  std::vector<AddedToken> listed = config.defined_tokens;
  listed.insert(listed.end(), parts.added_tokens.begin(), parts.added_tokens.end());
  listed.insert(listed.end(), config.named_tokens.begin(), config.named_tokens.end());
  ASSIGN_OR_RETURN(std::vector<AddedToken> added,
                   SelectAddedTokens(listed, (*base)->vocabulary(), config.delimiters));
  Json kept = parts.config_defaults;
  kept.update(config.kept);
  return MakeConfiguredTokenizer(*std::move(base), std::move(added), std::move(kept));
}

void WarnOfOddities(const TokenizerFiles& files, const Vocabulary& vocabulary) {
  if (files.class_replaces_steps) {
    Say("warning: the steps of %s are not those that follow from %s. Like Transformers, Drover "
        "follows the latter. To run the former, set its tokenizer_class to "
        "\"PreTrainedTokenizerFast\".",
        files.file.string(), kTokenizerConfigFile);
  }
  if (files.parts.sentencepiece()) return;
  if (const std::string lines = DescribeUnusedLines(vocabulary.pieces); !lines.empty()) {
    Say("warning: %s has %s. As in Transformers, every line takes an id, and a repeated piece has "
        "that of its last line.",
        files.is_json() ? absl::StrCat("the vocabulary in ", files.file.parent_path().string())
                        : files.file.string(),
        lines);
  }
}

}  // namespace

absl::StatusOr<Path> FindVocabulary(const Path& path) {
  if (!IsFolder(path) && Exists(path)) return path;
  for (const Path& folder : {path, path / "tokenizer"}) {
    for (const char* name : {kTokenizerJsonFile, kSentencePieceFile, kWordPieceFile}) {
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
  ASSIGN_OR_RETURN(TokenizerFiles files, ReadTokenizerFiles(path));
  ApplyOverrides(overrides, files.parts);
  ASSIGN_OR_RETURN(std::unique_ptr<Tokenizer> tokenizer, MakeTokenizer(files));
  WarnOfOddities(files, tokenizer->vocabulary());
  return tokenizer;
}

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         std::string_view fingerprint) {
  ASSIGN_OR_RETURN(const TokenizerFiles files, ReadTokenizerFiles(path));
  if (!files.adds_special_tokens) {
    return BadInput(
        "%s: its post_processor puts no special tokens around a text, but Drover always gives a "
        "model \"[CLS] text [SEP]\". To accept that, give the file BERT's post_processor.",
        files.file.string());
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Tokenizer> tokenizer, MakeTokenizer(files));
  if (!fingerprint.empty() && tokenizer->fingerprint() != fingerprint) {
    return Damaged(
        "the vocabulary in %s does not match the recorded one (fingerprint %s instead of %s). "
        "Put the original tokenizer files back.",
        path.string(), tokenizer->fingerprint(), fingerprint);
  }
  return tokenizer;
}

}  // namespace drover
