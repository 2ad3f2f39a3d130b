// Reads the steps of a tokenizer.json: its normalizer, pre-tokenizer and post-processor.
//
// Each function takes the whole file as `json`. It returns an error that names the first step that
// Drover cannot run as written, and throws nlohmann's exceptions if the file is malformed.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "dataloader/tokenizer/special_tokens.h"
#include "dataloader/tokenizer/unigram_model.h"

namespace drover {

// Drover's usual Json type keeps keys in insertion order, and so would take quadratic time to parse
// a vocabulary.
using UnorderedJson = nlohmann::json;

// Returns `object[key]`, or `fallback` if the key is absent or null.
template <typename T>
T SettingOr(const UnorderedJson& object, const char* key, const T& fallback) {
  return object.value(key, UnorderedJson()).is_null() ? fallback : object[key].get<T>();
}

// Returns the error for a file whose `what`, such as its "normalizer", is `value`.
absl::Status UnsupportedPart(std::string_view what, const UnorderedJson& value);

// Returns an error if `part` has one of the keys of `required` with a different value. Keys that
// `part` lacks are accepted. The message puts `owner`, such as "model's ", before the key.
absl::Status ExpectValues(const UnorderedJson& part, const UnorderedJson& required,
                          std::string_view owner);

// Reads the steps before a WordPiece model into `settings`.
absl::Status ImportBertSteps(const UnorderedJson& json, TextSettings& settings);

// Reads the steps before a Unigram model into the steps and the character map of `model`. The map
// is read even if another step is unsupported.
absl::Status ImportUnigramSteps(const UnorderedJson& json, UnigramModel& model);

// Sets the cls and sep of `names` to the `pieces` that the post-processor adds. They stay empty if
// it adds no tokens.
absl::Status ImportPostProcessor(const UnorderedJson& json, std::span<const std::string> pieces,
                                 SpecialTokens& names);

}  // namespace drover
