// The normalisation steps that are applied to text before a SentencePiece model segments it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// One step of a normalizer, in the order that ALBERT applies them. Stored tokenizer fingerprints
// include these numbers, so they must never change.
enum class NormalizerStep : uint8_t {
  kReplaceBackticks = 0,    // `` becomes ".
  kReplaceApostrophes = 1,  // '' becomes ".
  kNfkd = 2,
  kStripAccents = 3,
  kLowercase = 4,
  kCharacterMap = 5,  // SentencePiece's compiled rules; see character_map.h.
};

using NormalizerSteps = std::vector<NormalizerStep>;

// Returns the steps of ALBERT's standard normalizer under `settings`.
NormalizerSteps AlbertSteps(TextSettings settings, bool has_character_map);

// Reports whether `steps` lowercase text, and whether they strip accents.
TextSettings SettingsOf(const NormalizerSteps& steps);

// Returns `steps` with the lowercasing and accent steps added or removed to agree with `settings`.
NormalizerSteps WithSettings(NormalizerSteps steps, TextSettings settings);

// Returns `text` after `step`. For kCharacterMap the text is returned unchanged, because the rules
// belong to a model: call CharacterMap::Apply for that step.
std::string ApplyStep(NormalizerStep step, std::string text);

// Cuts `text` into the units that ApplyStep rewrites one at a time: characters, and the doubled
// quotation marks that `step` replaces.
std::vector<std::string_view> SplitUnitsOfStep(NormalizerStep step, std::string_view text);

}  // namespace drover
