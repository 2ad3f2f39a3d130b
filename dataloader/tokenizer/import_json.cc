#include "dataloader/tokenizer/import_json.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "dataloader/formats/json_stream.h"

namespace drover {
namespace {

// Drover's usual Json type keeps keys in insertion order, and so would take quadratic time to parse
// a vocabulary.
using UnorderedJson = nlohmann::json;

constexpr size_t kMaxSteps = 32;

std::string Dump(const UnorderedJson& json) { return json.dump(); }

// Returns `object[key]`, or `fallback` if the key is absent or null.
template <typename T>
T SettingOr(const UnorderedJson& object, const char* key, const T& fallback) {
  return object.value(key, UnorderedJson()).is_null() ? fallback : object[key].get<T>();
}

absl::Status Unsupported(std::string_view what, const UnorderedJson& value) {
  return BadInput(
      "its %s is %s, which neither BERT's nor ALBERT's tokenizer has. Use one of those, or make a "
      "vocabulary with `drover vocab`.",
      what, Dump(value).substr(0, 200));
}

// Returns an error if `part` has one of the keys of `required` with a different value. Keys that
// `part` lacks are accepted.
absl::Status Expect(const UnorderedJson& part, const UnorderedJson& required) {
  for (const auto& [key, value] : required.items()) {
    if (part.value(key, value) != value) return Unsupported(key, part[key]);
  }
  return absl::OkStatus();
}

// Returns a pipeline stage as an array of steps: the list under the key `members` if `part` is a
// Sequence, nothing if it is null, and otherwise `part` alone.
UnorderedJson Steps(const UnorderedJson& part, const char* members) {
  if (part.is_null()) return UnorderedJson::array();
  return part.at("type") == "Sequence" ? part.at(members) : UnorderedJson::array({part});
}

// Fills `imported` from a WordPiece tokenizer.json, and returns the pieces in id order.
absl::StatusOr<std::vector<std::string>> ImportWordPiece(const UnorderedJson& json,
                                                         TokenizerParts& imported) {
  const UnorderedJson& normalizer = json.at("normalizer");
  RETURN_IF_ERROR(Expect(json.at("pre_tokenizer"), {{"type", "BertPreTokenizer"}}));
  RETURN_IF_ERROR(Expect(json.at("model"),
                         {{"continuing_subword_prefix", "##"}, {"max_input_chars_per_word", 100}}));
  RETURN_IF_ERROR(
      Expect(normalizer,
             {{"type", "BertNormalizer"}, {"clean_text", true}, {"handle_chinese_chars", true}}));
  const bool lowercase = SettingOr(normalizer, "lowercase", true);
  imported.settings = {lowercase, SettingOr(normalizer, "strip_accents", lowercase)};

  std::vector<std::string> pieces(json.at("model").at("vocab").size());
  for (const auto& [piece, id] : json.at("model").at("vocab").items()) {
    const size_t index = id;
    if (index >= pieces.size() || !pieces[index].empty() || piece.find('\n') != std::string::npos) {
      return BadInput("the piece %s has id %s, but the ids must be 0 to %d, each once", Dump(piece),
                      Dump(id), pieces.size() - 1);
    }
    pieces[index] = piece;
  }
  imported.wordpiece_lines = absl::StrJoin(pieces, "\n") + "\n";
  return pieces;
}

// Appends the normalizer `step` to `steps`, and stores its character map, if any, in `model`. Steps
// that only trim or merge spaces are skipped, because the text is split at spaces anyway.
absl::Status ImportNormalizer(const UnorderedJson& step, NormalizerSteps& steps,
                              UnigramModel& model) {
  using enum NormalizerStep;
  const std::string type = step.at("type");
  if (type == "Lowercase") {
    steps.push_back(kLowercase);
  } else if (type == "StripAccents") {
    steps.push_back(kStripAccents);
  } else if (type == "NFKD") {
    steps.push_back(kNfkd);
  } else if (type == "Precompiled" && model.character_map.empty()) {
    const auto map = SettingOr<std::string>(step, "precompiled_charsmap", "");
    if (!absl::Base64Unescape(map, &model.character_map)) {
      return Damaged("its precompiled_charsmap is not Base64");
    }
    if (!map.empty()) steps.push_back(kCharacterMap);
  } else if (type == "Replace") {
    const UnorderedJson& pattern = step.at("pattern").front();
    const UnorderedJson& content = step.at("content");
    if ((pattern == "``" || pattern == "''") && content == "\"") {
      steps.push_back(pattern == "``" ? kReplaceBackticks : kReplaceApostrophes);
    } else if (pattern != " {2,}" || (content != " " && content != "▁")) {
      return Unsupported("step", step);
    }
  } else if (type != "Strip") {
    return Unsupported("step", step);
  }
  return steps.size() > kMaxSteps ? BadInput("its normalizer has more than %d steps", kMaxSteps)
                                  : absl::OkStatus();
}

// Fills `imported` from a Unigram tokenizer.json, and returns the pieces in id order.
absl::StatusOr<std::vector<std::string>> ImportUnigram(const UnorderedJson& json,
                                                       TokenizerParts& imported) {
  RETURN_IF_ERROR(Expect(json.at("model"), {{"byte_fallback", false}}));
  for (const UnorderedJson& step : Steps(json.at("pre_tokenizer"), "pretokenizers")) {
    if (step.at("type") == "WhitespaceSplit") continue;
    RETURN_IF_ERROR(Expect(step, {{"type", "Metaspace"},
                                  {"replacement", "▁"},
                                  {"add_prefix_space", true},
                                  {"prepend_scheme", "always"}}));
  }
  NormalizerSteps& steps = imported.unigram.steps.emplace();
  for (const UnorderedJson& step : Steps(json.at("normalizer"), "normalizers")) {
    RETURN_IF_ERROR(ImportNormalizer(step, steps, imported.unigram));
  }
  imported.settings = SettingsOf(steps);
  for (const UnorderedJson& entry : json.at("model").at("vocab")) {
    imported.unigram.pieces.push_back(entry.at(0));
    imported.unigram.scores.push_back(entry.at(1));
  }
  return imported.unigram.pieces;
}

absl::StatusOr<TokenizerParts> Import(const UnorderedJson& json) {
  const UnorderedJson& model = json.at("model");
  const bool unigram = model.at("vocab").is_array();
  // Older files do not name the model's type. BPE and WordPiece both store their vocabulary as a
  // map, but only BPE has "merges".
  const UnorderedJson type =
      model.value("type", UnorderedJson(model.contains("merges") ? "BPE" : "WordPiece"));
  if (!unigram && type != "WordPiece") return Unsupported("model", type);

  TokenizerParts imported;
  ASSIGN_OR_RETURN(const std::vector<std::string> pieces,
                   unigram ? ImportUnigram(json, imported) : ImportWordPiece(json, imported));
  for (const UnorderedJson& token : json.value("added_tokens", UnorderedJson::array())) {
    if (token.at("id") >= pieces.size() || token.at("special") == false) {
      return BadInput(
          "it has the added token %s, but Drover supports only the vocabulary's own. Use a "
          "tokenizer without added tokens.",
          Dump(token.at("content")));
    }
  }
  return imported;
}

}  // namespace

absl::StatusOr<TokenizerParts> ImportTokenizerJson(std::string_view text) {
  RETURN_IF_ERROR(CheckJsonFitsInMemory(text));
  try {
    return Import(UnorderedJson::parse(text));
  } catch (const UnorderedJson::exception& error) {
    return Damaged("it does not describe a tokenizer that Drover knows: %s", error.what());
  }
}

}  // namespace drover
