// A window is the text of one example: a run of tokens inside one document.
//
// A shard has a window for each document, and one more for each multiple of the stride that falls
// in it. The count therefore follows from the manifest, and any window is found by a binary search.
// A document's windows stand a stride apart, except that the last two share what is left. Each then
// grows, by at most the slack, to meet sentence bounds. So every token is in a window, and
// neighbours may overlap a little.
#pragma once

#include <cstdint>

#include "dataloader/example_spec.h"
#include "dataloader/shard.h"

namespace drover {

struct Window {
  int64_t document = 0;
  Range tokens;            // Never empty, and never more than the recipe's capacity.
  int64_t next_begin = 0;  // Where the next window's text begins.
};

// Requires 0 <= index < recipe.WindowCount(the shard).
Window FindWindow(const Shard& shard, const ExampleSpec& recipe, int64_t index);

}  // namespace drover
