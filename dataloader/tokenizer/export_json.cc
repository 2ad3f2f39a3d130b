#include "dataloader/tokenizer/export_json.h"

#include <set>

#include "absl/strings/escaping.h"
#include "common/json.h"

namespace drover {
namespace {

Json Describe(NormalizerStep step, std::string_view character_map) {
  const auto replace = [](const char* quotes) -> Json {
    return {{"type", "Replace"}, {"pattern", {{"String", quotes}}}, {"content", "\""}};
  };
  switch (step) {
    case NormalizerStep::kReplaceBackticks:
      return replace("``");
    case NormalizerStep::kReplaceApostrophes:
      return replace("''");
    case NormalizerStep::kNfkd:
      return {{"type", "NFKD"}};
    case NormalizerStep::kStripAccents:
      return {{"type", "StripAccents"}};
    case NormalizerStep::kLowercase:
      return {{"type", "Lowercase"}};
    case NormalizerStep::kCharacterMap:
      break;
  }
  return {{"type", "Precompiled"}, {"precompiled_charsmap", absl::Base64Escape(character_map)}};
}

Json Normalizer(std::string_view character_map, const NormalizerSteps& steps) {
  Json described = Json::array();
  for (const NormalizerStep step : steps) described.push_back(Describe(step, character_map));
  return {{"type", "Sequence"}, {"normalizers", described}};
}

// Hugging Face's name for the sequence template is the post-processor.
Json PostProcessor(const SequenceTemplate& sequence, const Vocabulary& vocabulary) {
  const auto token = [&](TokenId id) { return Json::array({vocabulary.pieces[id], id}); };
  return {
      {"type", "BertProcessing"}, {"sep", token(sequence.sep())}, {"cls", token(sequence.cls())}};
}

// Lists the special tokens, in the order of their ids.
Json AddedTokens(const Vocabulary& vocabulary) {
  Json tokens = Json::array();
  for (const TokenId id : std::set{vocabulary.pad, vocabulary.unknown, vocabulary.cls,
                                   vocabulary.sep, vocabulary.mask}) {
    tokens.push_back({{"id", id},
                      {"content", vocabulary.pieces[id]},
                      {"special", true},
                      {"normalized", false},
                      {"single_word", false},
                      {"lstrip", id == vocabulary.mask},
                      {"rstrip", false}});
  }
  return tokens;
}

}  // namespace

absl::Status WriteUnigramTokenizerJson(const Path& folder, const Tokenizer& tokenizer,
                                       std::span<const double> scores,
                                       std::string_view character_map,
                                       const NormalizerSteps& steps) {
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  Json pieces = Json::array();
  for (TokenId id = 0; id < vocabulary.size(); ++id) {
    pieces.push_back(Json::array({vocabulary.pieces[id], scores[id]}));
  }
  const Json metaspace = {{"type", "Metaspace"}, {"replacement", "▁"}, {"add_prefix_space", true}};
  const Json whitespace = {{"type", "WhitespaceSplit"}};
  const Json json = {
      {"version", "1.0"},
      {"added_tokens", AddedTokens(vocabulary)},
      {"normalizer", Normalizer(character_map, steps)},
      {"pre_tokenizer",
       {{"type", "Sequence"}, {"pretokenizers", Json::array({whitespace, metaspace})}}},
      {"post_processor", PostProcessor(tokenizer.sequence_template(), vocabulary)},
      {"decoder", metaspace},
      {"model", {{"type", "Unigram"}, {"unk_id", vocabulary.unknown}, {"vocab", pieces}}},
  };
  return WriteFileAtomically(folder / kTokenizerJsonFile, Dump(json) + "\n");
}

}  // namespace drover
