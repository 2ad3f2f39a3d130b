#pragma once

#include <string>

#include "common/files.h"

namespace drover {

// The English prose of the Perl manual pages (*.pod) under `folder`, as plain text with a document
// for each section. Code and markup are removed. So are repeated paragraphs, which would otherwise
// put training text into the held-out split.
absl::StatusOr<std::string> ExtractManualProse(const Path& folder);

}  // namespace drover
