// What is done to text before a SentencePiece model sees it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Fingerprints include these numbers, so they must never change.
enum class NormalizerStep : uint8_t {
  kReplaceBackticks = 0,    // `` becomes ".
  kReplaceApostrophes = 1,  // '' becomes ".
  kNfkd = 2,
  kStripAccents = 3,
  kLowercase = 4,
  kCharacterMap = 5,  // SentencePiece's compiled rules, which the tokenizer applies.
};

using NormalizerSteps = std::vector<NormalizerStep>;

// ALBERT's own.
NormalizerSteps AlbertSteps(TextSettings settings, bool has_character_map);

// Whether `steps` lower case and strip accents.
TextSettings SettingsOf(const NormalizerSteps& steps);

// `steps`, with those added or removed by which they differ from `settings`.
NormalizerSteps WithSettings(NormalizerSteps steps, TextSettings settings);

// kCharacterMap changes nothing here.
std::string ApplyStep(NormalizerStep step, std::string text);

}  // namespace drover
