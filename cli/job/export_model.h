#pragma once

#include "common/files.h"

namespace drover {

// Writes a model, with its tokenizer, as the new Hugging Face folder `out`. Returns whose weights
// those are, in words.
absl::StatusOr<std::string> ExportModel(const std::string& model, const Path& out);

}  // namespace drover
