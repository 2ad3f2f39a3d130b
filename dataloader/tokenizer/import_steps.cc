#include "dataloader/tokenizer/import_steps.h"

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "dataloader/tokenizer/character_map.h"

namespace drover {
namespace {

constexpr size_t kMaxSteps = 32;

// Returns the stage `key` of `json` as an array of steps: the list under the key `members` if the
// stage is a Sequence, nothing if it is null, and otherwise the stage alone.
UnorderedJson StepsOf(const UnorderedJson& json, const char* key, const char* members) {
  const UnorderedJson part = json.value(key, UnorderedJson());
  if (part.is_null()) return UnorderedJson::array();
  return part.at("type") == "Sequence" ? part.at(members) : UnorderedJson::array({part});
}

// Returns the only step of the stage `key`, or an error unless it has one step, of `type`.
absl::StatusOr<UnorderedJson> OnlyStep(const UnorderedJson& json, const char* key,
                                       const char* members, const char* type) {
  const UnorderedJson steps = StepsOf(json, key, members);
  if (steps.size() == 1 && steps.at(0).at("type") == type) return steps.at(0);
  return UnsupportedPart(key, json.value(key, UnorderedJson()));
}

// What the normalizer's steps so far guarantee of a text's whitespace. Drover splits a text at all
// whitespace, so it does not run the steps that only strip or merge spaces.
struct WhitespaceState {
  bool only_spaces = false;  // Tabs and line ends have become spaces.
  bool stripped = false;     // The text does not end in whitespace.
  bool merged = false;       // The text has no two spaces in a row.
};

absl::Status ImportCharacterMap(const UnorderedJson& step, UnigramModel& model,
                                WhitespaceState& whitespace) {
  const auto encoded = SettingOr<std::string>(step, "precompiled_charsmap", "");
  if (!absl::Base64Unescape(encoded, &model.character_map)) {
    return Damaged("its precompiled_charsmap is not Base64");
  }
  if (encoded.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const CharacterMap map, CharacterMap::Parse(model.character_map));
  model.steps->push_back(NormalizerStep::kCharacterMap);
  whitespace = {.only_spaces = map.Apply("\t\n") == "  "};
  return absl::OkStatus();
}

absl::Status ImportReplace(const UnorderedJson& step, NormalizerSteps& steps,
                           WhitespaceState& whitespace) {
  const UnorderedJson& pattern = step.at("pattern");
  const UnorderedJson& content = step.at("content");
  const std::string text = pattern.value("String", pattern.value("Regex", ""));
  if ((text == "``" || text == "''") && content == "\"") {
    steps.push_back(text == "``" ? NormalizerStep::kReplaceBackticks
                                 : NormalizerStep::kReplaceApostrophes);
    return absl::OkStatus();
  }
  // A word-start mark in place of spaces changes no ids only if a word is sure to follow it.
  const bool harmless =
      content == " " || (content == "▁" && whitespace.only_spaces && whitespace.stripped);
  if (!pattern.contains("Regex") || text != " {2,}" || !harmless) {
    return UnsupportedPart("normalizer step", step);
  }
  whitespace.merged = true;
  return absl::OkStatus();
}

// Appends the normalizer `step` to the steps of `model`, and updates `whitespace`.
absl::Status ImportNormalizer(const UnorderedJson& step, UnigramModel& model,
                              WhitespaceState& whitespace) {
  const std::string type = step.at("type");
  if (type == "Precompiled" && model.character_map.empty()) {
    return ImportCharacterMap(step, model, whitespace);
  }
  if (type == "Replace") return ImportReplace(step, *model.steps, whitespace);
  if (type == "Strip") {
    whitespace.stripped |= SettingOr(step, "strip_right", false);
  } else if (type == "Lowercase") {
    model.steps->push_back(NormalizerStep::kLowercase);
  } else if (type == "NFKD" || type == "StripAccents") {
    model.steps->push_back(type == "NFKD" ? NormalizerStep::kNfkd : NormalizerStep::kStripAccents);
    whitespace.stripped = whitespace.merged = false;
  } else {
    return UnsupportedPart("normalizer step", step);
  }
  return absl::OkStatus();
}

// Returns an error unless the pre-tokenizer splits text at all whitespace and marks each word's
// start. Metaspace alone does that if the normalizer has left only single spaces between words.
absl::Status CheckUnigramPreTokenizer(const UnorderedJson& json, WhitespaceState whitespace) {
  const UnorderedJson steps = StepsOf(json, "pre_tokenizer", "pretokenizers");
  const bool splits = steps.size() == 2 && steps.at(0).at("type") == "WhitespaceSplit";
  if ((!splits && steps.size() != 1) || steps.back().at("type") != "Metaspace") {
    return UnsupportedPart("pre_tokenizer", json.value("pre_tokenizer", UnorderedJson()));
  }
  RETURN_IF_ERROR(ExpectValues(steps.back(),
                               {{"replacement", "▁"},
                                {"add_prefix_space", true},
                                {"prepend_scheme", "always"},
                                {"split", true}},
                               "Metaspace's "));
  if (splits || (whitespace.only_spaces && whitespace.stripped && whitespace.merged)) {
    return absl::OkStatus();
  }
  return BadInput(
      "its pre_tokenizer is Metaspace alone, which makes tokens of tabs and repeated spaces, and "
      "Drover makes none. To accept that, put WhitespaceSplit before it in a Sequence.");
}

// Returns a template of TemplateProcessing in its usual notation, such as "[CLS]:0 $A:0 [SEP]:0".
std::string SpellTemplate(const UnorderedJson& processor, const char* key) {
  std::string text;
  for (const UnorderedJson& item : processor.at(key)) {
    const UnorderedJson& fields = item.at(item.contains("Sequence") ? "Sequence" : "SpecialToken");
    const std::string name = fields.at("id");
    absl::StrAppend(&text, text.empty() ? "" : " ", item.contains("Sequence") ? "$" + name : name,
                    ":", fields.at("type_id").dump());
  }
  return text;
}

}  // namespace

absl::Status UnsupportedPart(std::string_view what, const UnorderedJson& value) {
  // Keys are sorted, so a step's type may come too late to be shown.
  const std::string type = value.contains("type") ? value["type"].dump() + " " : "";
  return BadInput(
      "its %s is %s%s, which neither BERT's nor ALBERT's tokenizer has. Use one of those, or make "
      "a vocabulary with `drover vocab`.",
      what, type, value.dump().substr(0, 300));
}

absl::Status ExpectValues(const UnorderedJson& part, const UnorderedJson& required,
                          std::string_view owner) {
  for (const auto& [key, value] : required.items()) {
    if (part.value(key, value) != value)
      return UnsupportedPart(absl::StrCat(owner, key), part[key]);
  }
  return absl::OkStatus();
}

absl::Status ImportBertSteps(const UnorderedJson& json, TextSettings& settings) {
  ASSIGN_OR_RETURN(const UnorderedJson normalizer,
                   OnlyStep(json, "normalizer", "normalizers", "BertNormalizer"));
  settings.lowercase = SettingOr(normalizer, "lowercase", true);
  settings.strip_accents = SettingOr(normalizer, "strip_accents", settings.lowercase);
  RETURN_IF_ERROR(ExpectValues(normalizer, {{"clean_text", true}, {"handle_chinese_chars", true}},
                               "BertNormalizer's "));
  RETURN_IF_ERROR(OnlyStep(json, "pre_tokenizer", "pretokenizers", "BertPreTokenizer").status());
  return ExpectValues(json.at("model"), {{"max_input_chars_per_word", 100}}, "model's ");
}

absl::Status ImportUnigramSteps(const UnorderedJson& json, UnigramModel& model) {
  const UnorderedJson steps = StepsOf(json, "normalizer", "normalizers");
  if (steps.size() > kMaxSteps) return Damaged("its normalizer has more than %d steps", kMaxSteps);
  model.steps.emplace();
  WhitespaceState whitespace;
  absl::Status first_unsupported;
  for (const UnorderedJson& step : steps) {
    absl::Status status = ImportNormalizer(step, model, whitespace);
    if (IsDamaged(status)) return status;
    first_unsupported.Update(status);
  }
  first_unsupported.Update(CheckUnigramPreTokenizer(json, whitespace));
  return first_unsupported;
}

absl::Status ImportPostProcessor(const UnorderedJson& json, std::span<const std::string> pieces,
                                 SpecialTokens& names) {
  const UnorderedJson steps = StepsOf(json, "post_processor", "processors");
  if (steps.empty()) return absl::OkStatus();
  const UnorderedJson& processor = steps.at(0);
  UnorderedJson ids = UnorderedJson::array();
  if (steps.size() == 1 && processor.at("type") == "BertProcessing") {
    ids = UnorderedJson::array({processor.at("cls").at(1), processor.at("sep").at(1)});
  } else if (steps.size() == 1 && processor.at("type") == "TemplateProcessing") {
    const std::string single = SpellTemplate(processor, "single");
    const std::string pair = SpellTemplate(processor, "pair");
    // Transformers saves a missing post-processor in this form.
    if (single == "$A:0" && pair == "$A:0 $B:1") return absl::OkStatus();
    std::vector<std::string> added;
    for (const UnorderedJson& item : processor.at("single")) {
      if (!item.contains("SpecialToken")) continue;
      added.push_back(item.at("SpecialToken").at("id"));
      for (const UnorderedJson& id : processor.at("special_tokens").at(added.back()).at("ids")) {
        ids.push_back(id);
      }
    }
    if (added.size() != 2 || single != absl::StrFormat("%s:0 $A:0 %s:0", added[0], added[1]) ||
        pair != absl::StrFormat("%s $B:1 %s:1", single, added[1])) {
      return BadInput(
          "its post_processor makes \"%s\" of a text and \"%s\" of a pair, but Drover has only "
          "BERT's template, \"[CLS]:0 $A:0 [SEP]:0 $B:1 [SEP]:1\". Use a tokenizer with that.",
          single.substr(0, 200), pair.substr(0, 200));
    }
  }
  const auto is_piece = [&](const UnorderedJson& id) { return id.get<size_t>() < pieces.size(); };
  if (ids.size() != 2 || !is_piece(ids[0]) || !is_piece(ids[1])) {
    return UnsupportedPart("post_processor", json.at("post_processor"));
  }
  names.cls = pieces[ids[0].get<size_t>()];
  names.sep = pieces[ids[1].get<size_t>()];
  return absl::OkStatus();
}

}  // namespace drover
