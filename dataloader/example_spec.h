#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/job/job.pb.h"
#include "dataloader/dataset.pb.h"

namespace drover {

// Everything but the text that decides what the examples are.
struct ExampleSpec {
  uint64_t seed = 0;
  int length = 0;           // The most tokens in an example, special ones included.
  int max_predictions = 0;  // The most targets in an example.
  bool snap_to_sentences = true;
  ObjectiveConfig objective;

  // For one of `job`'s phases.
  static ExampleSpec ForTraining(const Job& job, const Phase& phase) {
    ExampleSpec recipe = ForEvaluation(job.objective(), phase.length());
    recipe.objective = job.objective();
    recipe.seed = job.seed() + 1;  // Evaluation has seed 0.
    recipe.snap_to_sentences = job.data().snap_to_sentences();
    if (phase.max_predictions() > 0) recipe.max_predictions = phase.max_predictions();
    return recipe;
  }

  // The same for every run and step, so that scores can be compared. Smoothed masks would make them
  // harder.
  static ExampleSpec ForEvaluation(ObjectiveConfig objective, int length) {
    objective.clear_mask_smoothing();
    return {.length = length,
            .max_predictions = static_cast<int>(std::ceil(objective.mask_probability() * length)),
            .objective = objective};
  }

  bool has_pairs() const { return objective.pair_task() != PAIR_TASK_NONE; }

  // The number of positions that are set aside for the tokenizer's special tokens. The coordinator
  // counts examples from the manifest alone, without a tokenizer, so the number is fixed here.
  // ExampleBuilder checks that the tokenizer's SequenceTemplate agrees with it.
  int reserved_tokens() const { return has_pairs() ? 3 : 2; }

  // The maximum number of text tokens in an example.
  int64_t capacity() const { return length - reserved_tokens(); }

  // How far a window may move to meet a sentence bound.
  int64_t slack() const { return snap_to_sentences ? std::min<int64_t>(capacity() / 8, 48) : 0; }

  int64_t stride() const { return capacity() - slack(); }

  // The examples that a shard gives each epoch; see window.h.
  int64_t WindowCount(const ShardInfo& shard) const {
    if (!shard.labels_checksum().empty()) return shard.documents();
    return (shard.tokens() / stride()) + shard.documents();
  }
};

}  // namespace drover
