#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataloader/example.h"

namespace drover {

// Examples laid end to end, for one forward pass. No sequence is padded.
//
// Matrix products run faster, and need fewer compiled variants, when their row counts are round.
// So the rows and the targets are each topped up to a multiple of kRowMultiple. The filler rows
// form a sequence of their own, which nothing attends to and no loss reads.
struct Batch {
  static constexpr int kRowMultiple = 16;

  // By row.
  std::vector<TokenId> ids;
  std::vector<int32_t> positions;
  std::vector<int32_t> types;
  std::vector<int32_t> dropout_keys;

  // Sequence i is rows [offsets[i], offsets[i + 1]). The examples come first.
  std::vector<int32_t> offsets;

  // By target. Filler has kNoLabel.
  std::vector<int32_t> target_rows;
  std::vector<TokenId> target_ids;

  // By example.
  std::vector<int32_t> pair_labels;
  std::vector<Label> labels;

  int64_t real_rows() const { return offsets[pair_labels.size()]; }
};

// `dropout_key` must differ from step to step.
Batch Pack(std::span<const Example> examples, uint64_t dropout_key);

// Batches of `micro_batch` examples, and one of the rest.
std::vector<Batch> PackAll(std::span<const Example> examples, int micro_batch,
                           uint64_t dropout_key);

// As few batches of at most `micro_batch` groups as can be, whose sizes differ by at most one
// group. A group is `together` examples.
std::vector<Batch> PackEvenly(std::span<const Example> examples, int micro_batch, int together,
                              uint64_t dropout_key);

// Batches of about equal size, each of at most `rows` rows or of one group. Groups of `together`
// examples are not parted.
std::vector<Batch> PackToFill(std::span<const Example> examples, int64_t rows, int together,
                              uint64_t dropout_key);

}  // namespace drover
