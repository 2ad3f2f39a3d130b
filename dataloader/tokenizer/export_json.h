// Describes a unigram tokenizer in Hugging Face's tokenizer.json format.
#pragma once

#include <span>

#include "dataloader/tokenizer/normalizer.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Writes `folder`/tokenizer.json for an ALBERT `tokenizer`. `scores` is indexed by token id.
//
// The file is needed because, given only spiece.model, Transformers derives a pipeline that depends
// on its own version, and so might produce other ids than the model was trained on.
absl::Status WriteUnigramTokenizerJson(const Path& folder, const Tokenizer& tokenizer,
                                       std::span<const double> scores,
                                       std::string_view character_map,
                                       const NormalizerSteps& steps);

}  // namespace drover
