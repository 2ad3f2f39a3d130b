// Packs examples into the unpadded batches that the model takes. The Pack functions differ in how
// they divide a step's examples into micro-batches.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataloader/example.h"

namespace drover {

// The input of one forward pass: examples laid end to end, one row for each token, with no padding
// inside a sequence.
//
// GEMMs run faster, and need fewer compiled variants, when their row counts are round numbers. So
// the rows and the targets are each padded to a multiple of kRowMultiple. The filler rows form a
// sequence of their own, which no example attends to and no loss reads.
struct Batch {
  static constexpr int kRowMultiple = 16;

  // The next four vectors have shape [rows]. They hold each row's token id, its position in its
  // sequence, its segment id (0 or 1), and the key from which its dropout masks are drawn.
  std::vector<TokenId> ids;
  std::vector<int32_t> positions;
  std::vector<int32_t> types;
  std::vector<int32_t> dropout_keys;

  // Sequence i occupies rows [offsets[i], offsets[i + 1]). The examples come first, and the filler
  // sequence, if there is one, last.
  std::vector<int32_t> offsets;

  // The next two vectors have shape [targets]. They hold the row of each of Example::targets, and
  // the id to predict there. Filler targets have row 0 and the id kNoLabel.
  std::vector<int32_t> target_rows;
  std::vector<TokenId> target_ids;

  // The next two vectors have shape [examples], and hold Example::pair_label and Example::label.
  std::vector<int32_t> pair_labels;
  std::vector<Label> labels;

  // The number of rows that belong to examples, and not to the filler.
  int64_t real_rows() const { return offsets[pair_labels.size()]; }
};

// Packs all of `examples` into one batch. Dropout masks depend only on `dropout_key` and each
// example's own key, so `dropout_key` must differ from step to step.
Batch Pack(std::span<const Example> examples, uint64_t dropout_key);

// Packs `examples` into batches of `micro_batch` examples each. The last batch may have fewer.
std::vector<Batch> PackAll(std::span<const Example> examples, int micro_batch,
                           uint64_t dropout_key);

// Packs `examples` into as few batches of at most `micro_batch` groups as possible, with sizes that
// differ by at most one group. A group is `group_size` consecutive examples that must stay in one
// batch, such as the choices of one question.
std::vector<Batch> PackEvenly(std::span<const Example> examples, int micro_batch, int group_size,
                              uint64_t dropout_key);

// Packs `examples` into batches with about equal numbers of tokens, and at most `max_rows` each. A
// group of `group_size` consecutive examples is never divided, so one that exceeds `max_rows` gets
// a batch to itself.
std::vector<Batch> PackToFill(std::span<const Example> examples, int64_t max_rows, int group_size,
                              uint64_t dropout_key);

}  // namespace drover
