#pragma once

#include <cstdint>

namespace drover {

// What a task's head should say of an example. Stored as it is.
struct Label {
  int32_t index = 0;  // A class, a choice, or the position of an answer's first token.
  int32_t last = 0;   // That of its last.
  float value = 0;    // A number.

  bool operator==(const Label&) const = default;
};
static_assert(sizeof(Label) == 12);

}  // namespace drover
