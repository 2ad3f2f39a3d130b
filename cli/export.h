#pragma once

#include "common/files.h"

namespace drover {

// Writes a model, with its tokenizer, as the new Hugging Face folder `out`.
absl::Status ExportModel(const std::string& model, const Path& out);

}  // namespace drover
