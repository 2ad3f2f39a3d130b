#include "dataloader/batch.h"

#include <algorithm>

#include "common/ranges.h"

namespace drover {

Batch Pack(std::span<const Example> examples, uint64_t dropout_key) {
  Batch batch{.offsets = {0}};
  for (const Example& example : examples) {
    const int first_row = batch.offsets.back();
    const int length = static_cast<int>(example.ids.size());
    batch.ids.insert(batch.ids.end(), example.ids.begin(), example.ids.end());
    Random dropout(Key(dropout_key, example.key));
    for (int position = 0; position < length; ++position) {
      batch.positions.push_back(position);
      batch.types.push_back(position < example.first_segment_length ? 0 : 1);
      batch.dropout_keys.push_back(static_cast<int32_t>(dropout.Next()));
    }
    for (const Target& target : example.targets) {
      batch.target_rows.push_back(first_row + target.position);
      batch.target_ids.push_back(target.id);
    }
    batch.pair_labels.push_back(example.pair_label);
    batch.labels.push_back(example.label);
    batch.offsets.push_back(first_row + length);
  }

  const int64_t rows = RoundUp(std::ssize(batch.ids), Batch::kRowMultiple);
  if (rows > batch.offsets.back()) batch.offsets.push_back(static_cast<int32_t>(rows));
  batch.ids.resize(rows);
  batch.positions.resize(rows);
  batch.types.resize(rows);
  batch.dropout_keys.resize(rows);

  const int64_t targets = RoundUp(std::ssize(batch.target_ids), Batch::kRowMultiple);
  batch.target_rows.resize(targets);
  batch.target_ids.resize(targets, kNoLabel);
  return batch;
}

std::vector<Batch> PackAll(std::span<const Example> examples, int micro_batch,
                           uint64_t dropout_key) {
  std::vector<Batch> batches;
  while (!examples.empty()) {
    const size_t count = std::min<size_t>(micro_batch, examples.size());
    batches.push_back(Pack(examples.first(count), dropout_key));
    examples = examples.subspan(count);
  }
  return batches;
}

std::vector<Batch> PackEvenly(std::span<const Example> examples, int micro_batch, int group_size,
                              uint64_t dropout_key) {
  const Range groups{.begin = 0, .end = std::ssize(examples) / group_size};
  const int64_t count = CeilDiv(groups.size(), micro_batch);
  std::vector<Batch> batches;
  for (int64_t i = 0; i < count; ++i) {
    const Range part = EvenSplit(groups, i, count);
    batches.push_back(
        Pack(examples.subspan(part.begin * group_size, part.size() * group_size), dropout_key));
  }
  return batches;
}

std::vector<Batch> PackToFill(std::span<const Example> examples, int64_t max_rows, int group_size,
                              uint64_t dropout_key) {
  const auto rows_of = [](std::span<const Example> some) {
    int64_t sum = 0;
    for (const Example& example : some) sum += std::ssize(example.ids);
    return sum;
  };
  std::vector<Batch> batches;
  for (int64_t left = rows_of(examples); left > 0; left -= batches.back().real_rows()) {
    const int64_t even_share = left / CeilDiv(left, max_rows);
    size_t count = 0;
    for (int64_t taken = 0; taken < even_share; count += group_size) {
      taken += rows_of(examples.subspan(count, group_size));
      if (taken > max_rows && count > 0) break;
    }
    batches.push_back(Pack(examples.first(count), dropout_key));
    examples = examples.subspan(count);
  }
  return batches;
}

}  // namespace drover
