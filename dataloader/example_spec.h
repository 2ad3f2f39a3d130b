// The settings that determine how a data set is cut into examples. The coordinator uses this header
// too, so it must not depend on the tokenizer or on the code that reads shards.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/job/job.pb.h"
#include "common/job/phases.h"
#include "dataloader/dataset.pb.h"

namespace drover {

// Together with the data set, an ExampleSpec fully determines every example and their order.
struct ExampleSpec {
  uint64_t seed = 0;
  int length = 0;           // The maximum number of tokens in an example, special tokens included.
  int max_predictions = 0;  // The maximum number of masked-LM targets in an example.
  bool snap_to_sentences = true;  // Whether windows move to start and end with sentences.
  ObjectiveConfig objective;

  // Returns the spec for training in `phase`, one of the phases of `job`.
  static ExampleSpec ForTraining(const Job& job, const Phase& phase) {
    ObjectiveConfig objective = job.objective();
    objective.set_mask_probability(MaskProbability(job, phase));
    ExampleSpec spec = ForEvaluation(objective, phase.length());
    spec.objective = objective;
    spec.seed = job.seed() + 1;  // Seed 0 is reserved for evaluation.
    spec.snap_to_sentences = job.data().snap_to_sentences();
    if (phase.max_predictions() > 0) spec.max_predictions = phase.max_predictions();
    return spec;
  }

  // Returns the spec for evaluation. It does not depend on a run's seed or step, so that scores can
  // be compared. Mask smoothing is turned off, because it favours rare tokens and would make the
  // task harder.
  static ExampleSpec ForEvaluation(ObjectiveConfig objective, int length) {
    objective.clear_mask_smoothing();
    return {.length = length,
            .max_predictions = static_cast<int>(std::ceil(objective.mask_probability() * length)),
            .objective = objective};
  }

  bool has_pairs() const { return objective.pair_task() != PAIR_TASK_NONE; }

  bool crosses_documents() const { return objective.cross_documents() && !has_pairs(); }

  // The number of positions that are set aside for the tokenizer's special tokens. The coordinator
  // counts examples from the manifest alone, without a tokenizer, so the number is fixed here.
  // Where the tokenizer's SequenceTemplate needs one more, ExampleBuilder shortens a full window.
  int reserved_tokens() const { return has_pairs() ? 3 : 2; }

  // The maximum number of text tokens in an example.
  int64_t capacity() const { return length - reserved_tokens(); }

  // How many tokens a window's start or end may move to meet a sentence boundary.
  int64_t slack() const { return snap_to_sentences ? std::min<int64_t>(capacity() / 8, 48) : 0; }

  // The distance in tokens between the starts of consecutive windows, before they move.
  int64_t stride() const { return capacity() - slack(); }

  // Returns how many examples `shard` yields in each epoch. window.h explains the formula.
  int64_t WindowCount(const ShardInfo& shard) const {
    if (!shard.labels_checksum().empty()) return shard.documents();
    if (crosses_documents()) {
      return (shard.tokens() + shard.documents() - 1 + stride() - 1) / stride();
    }
    return (shard.tokens() / stride()) + shard.documents();
  }
};

}  // namespace drover
