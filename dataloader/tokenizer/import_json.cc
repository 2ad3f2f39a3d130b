#include "dataloader/tokenizer/import_json.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dataloader/formats/json_stream.h"
#include "dataloader/tokenizer/import_steps.h"

namespace drover {
namespace {

// A WordPiece vocabulary may skip up to this many ids.
constexpr size_t kMaxSkippedIds = 1 << 16;

// Returns the pieces of a WordPiece model in id order. An id that no piece has, which is what
// becomes of a repeated line of a vocab.txt, gets an empty piece.
absl::StatusOr<std::vector<std::string>> ImportWordPieces(const UnorderedJson& vocab) {
  std::vector<std::string> pieces;
  const size_t limit = vocab.size() + kMaxSkippedIds;
  for (const auto& [piece, id] : vocab.items()) {
    const size_t index = id;
    if (index < limit) pieces.resize(std::max(pieces.size(), index + 1));
    if (index >= limit || !pieces[index].empty() || piece.find('\n') != std::string::npos) {
      return BadInput(
          "the piece %s has id %s, but each must be one line with an id of its own below %d. "
          "Correct the file.",
          Dump(Json(piece)), id.dump(), limit);
    }
    // A piece that ends in whitespace matches no word, but as a line of vocab.txt it would.
    if (absl::StripTrailingAsciiWhitespace(piece) == piece) pieces[index] = piece;
  }
  return pieces;
}

// Fills `imported` from a WordPiece tokenizer.json, and returns the pieces in id order.
absl::StatusOr<std::vector<std::string>> ImportWordPiece(const UnorderedJson& json,
                                                         TokenizerParts& imported) {
  const UnorderedJson& model = json.at("model");
  RETURN_IF_ERROR(ExpectValues(model, {{"continuing_subword_prefix", "##"}}, "model's "));
  ASSIGN_OR_RETURN(std::vector<std::string> pieces, ImportWordPieces(model.at("vocab")));
  imported.wordpiece_lines = absl::StrJoin(pieces, "\n") + "\n";
  imported.special_tokens.unknown = SettingOr<std::string>(model, "unk_token", "");
  imported.text_steps = ImportBertSteps(json, imported.settings.emplace());
  return pieces;
}

// Fills `imported` from a Unigram tokenizer.json, and returns the pieces in id order.
absl::StatusOr<std::vector<std::string>> ImportUnigram(const UnorderedJson& json,
                                                       TokenizerParts& imported) {
  const UnorderedJson& model = json.at("model");
  RETURN_IF_ERROR(ExpectValues(model, {{"byte_fallback", false}}, "model's "));
  UnigramModel& unigram = imported.unigram;
  for (const UnorderedJson& entry : model.at("vocab")) {
    unigram.pieces.push_back(entry.at(0));
    unigram.scores.push_back(entry.at(1));
  }
  if (const auto unknown = SettingOr(model, "unk_id", SIZE_MAX); unknown < unigram.pieces.size()) {
    imported.special_tokens.unknown = unigram.pieces[unknown];
  }
  imported.text_steps = ImportUnigramSteps(json, unigram);
  if (IsDamaged(imported.text_steps)) return imported.text_steps;
  imported.settings = SettingsOf(*unigram.steps);
  return unigram.pieces;
}

// Returns the keys that Transformers takes from the truncation and padding of `json`, where they
// differ from its defaults.
Json ConfigDefaults(const UnorderedJson& json) {
  Json keys = Json::object();
  for (const char* part : {"truncation", "padding"}) {
    const UnorderedJson options = SettingOr(json, part, UnorderedJson::object());
    if (options.value("direction", "") == "Left") keys[absl::StrCat(part, "_side")] = "left";
  }
  return keys;
}

absl::StatusOr<TokenizerParts> Import(const UnorderedJson& json, const Path& file) {
  const UnorderedJson& model = json.at("model");
  const bool unigram = model.at("vocab").is_array();
  // Older files do not name the model's type. BPE and WordPiece both store their vocabulary as a
  // map, but only BPE has "merges".
  const UnorderedJson type =
      model.value("type", UnorderedJson(model.contains("merges") ? "BPE" : "WordPiece"));
  if (!unigram && type != "WordPiece") return UnsupportedPart("model", type);

  TokenizerParts imported;
  ASSIGN_OR_RETURN(const std::vector<std::string> pieces,
                   unigram ? ImportUnigram(json, imported) : ImportWordPiece(json, imported));
  imported.post_processor = ImportPostProcessor(json, pieces, imported.special_tokens);
  imported.config_defaults = ConfigDefaults(json);
  for (const UnorderedJson& token : json.value("added_tokens", UnorderedJson::array())) {
    ASSIGN_OR_RETURN(imported.added_tokens.emplace_back(),
                     ParseAddedToken(Json(token), /*special=*/false, file));
  }
  return imported;
}

}  // namespace

absl::StatusOr<TokenizerParts> ImportTokenizerJson(std::string_view text, const Path& file) {
  RETURN_IF_ERROR(CheckJsonFitsInMemory(text));
  try {
    return Import(UnorderedJson::parse(text), file);
  } catch (const UnorderedJson::exception& error) {
    return Damaged("it does not describe a tokenizer that Drover knows: %s", error.what());
  }
}

}  // namespace drover
