// The label of a fine-tuning example, as shards store it and batches carry it.
#pragma once

#include <cstdint>

namespace drover {

// The target of a task head for one example. Each head uses only some of the fields, and leaves the
// others 0. A shard's .labels file is an array of these structs, so the layout must not change.
//
// A head that has a list of classes for an example keeps them in Example::targets. In a shard,
// `index` and `last` are then the start and the end of that list among the shard's targets.
// For embeddings, `index` is the number of the example's texts, and `last` is 1 if `value` is their
// similarity.
struct Label {
  int32_t index = 0;  // The index of a class or choice, or the position of an answer's first token.
  int32_t last = 0;   // The position of an answer's last token.
  float value = 0;    // The number to predict, in regression.

  // For embeddings.
  int text_count() const { return index > 1 ? index : 1; }
  bool has_score() const { return last == 1; }

  bool operator==(const Label&) const = default;
};
static_assert(sizeof(Label) == 12);

}  // namespace drover
