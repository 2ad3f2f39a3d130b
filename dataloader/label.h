#pragma once

#include <cstdint>

namespace drover {

// What a task's head should say of an example. A shard's .labels file holds these bytes.
struct Label {
  int32_t index = 0;  // A class, a choice, or the position of an answer's first token.
  int32_t last = 0;   // The position of an answer's last token.
  float value = 0;    // The number to predict, in regression.

  bool operator==(const Label&) const = default;
};
static_assert(sizeof(Label) == 12);

}  // namespace drover
