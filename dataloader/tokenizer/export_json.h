#pragma once

#include <span>

#include "dataloader/tokenizer/normalizer.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Writes ALBERT's pipeline as Hugging Face's tokenizer.json. Given only spiece.model, Transformers
// derives a pipeline that depends on its version, and so might give other ids than training saw.
absl::Status WriteUnigramTokenizerJson(const Path& folder, const Vocabulary& vocabulary,
                                       std::span<const double> scores,
                                       std::string_view character_map,
                                       const NormalizerSteps& steps);

}  // namespace drover
