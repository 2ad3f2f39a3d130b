// Builds the examples that a step or an evaluation reads: fetches their tokens from shards, forms
// sentence pairs and applies masking.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataloader/dataset.h"
#include "dataloader/example.h"
#include "dataloader/order.h"

namespace drover {

// Builds the examples of one split of a data set. An example is a pure function of the data set,
// the ExampleSpec and its ExampleId, so any worker can build any example. Thread-safe.
class ExampleBuilder {
 public:
  // `data` must outlive this object.
  ExampleBuilder(const Dataset& data, Split split, ExampleSpec spec);

  // Returns the examples of `ranges`, in order. Fails only if a shard cannot be read.
  absl::StatusOr<std::vector<Example>> Build(std::span<const WindowRange> ranges) const;

  // Returns the examples whose sample indices (see order.h) are in `samples`.
  absl::StatusOr<std::vector<Example>> BuildSamples(Range samples) const;

  ExampleOrder order() const { return {data_.info(split_), spec_}; }
  int64_t examples_per_epoch() const { return order().examples_per_epoch(); }

 private:
  // A range of token positions in an open shard.
  struct Segment {
    std::shared_ptr<const Shard> shard;
    Range tokens;
  };

  absl::Status Prefetch(const ExampleId& id) const;

  // Returns the numbers of the documents that the negative NSP pairs of `shard` may draw on: those
  // of the job's main data, or of the shard's own data set if only phases name that.
  Range NspNegativeDocuments(int shard) const;

  // Returns the key that seeds all random choices for the example `id`.
  uint64_t KeyOf(const ExampleId& id) const;
  absl::StatusOr<Example> BuildOne(const ExampleId& id) const;
  // Like BuildOne, for a spec that crosses documents.
  absl::StatusOr<Example> BuildJoined(const ExampleId& id) const;
  // Gives `example` the tokens of `sequence`, and masks them.
  void SetMaskedIds(TokenSequence sequence, Example& example, Random& random) const;

  // Appends the example `id` of a labelled data set, whose shards store complete sequences. A
  // multiple-choice question appends one sequence for each choice.
  absl::Status AppendStored(const ExampleId& id, std::vector<Example>& examples) const;

  // Cuts `a`, which lies in `document` of `shard`, into a sentence pair. Overwrites `a` with the
  // first text, returns the second, and sets the pair's label in `example`. A pair stays in order
  // and unlabelled if something other than its meaning would reveal the label.
  absl::StatusOr<Segment> MakePair(int shard, int64_t document, Segment& a, Example& example,
                                   Random& random) const;

  // Returns a text to stand for `second` in a negative NSP pair, from a document other than number
  // `document` of `shard`. It is empty if none was found.
  absl::StatusOr<Segment> NspReplacement(int shard, int64_t document, const Segment& second,
                                         Random& random) const;

  // Returns a random document other than number `document` of `shard`.
  absl::StatusOr<Segment> OtherDocument(int shard, int64_t document, Random& random) const;

  const Dataset& data_;
  Split split_;
  ExampleSpec spec_;
};

// Statistics of one epoch's examples. All but `examples` are estimated from a sample.
struct EpochSummary {
  int64_t examples = 0;
  double mean_length = 0;  // In tokens, special tokens included.
  double coverage = 0;     // The fraction of the split's tokens that an epoch reads.
  // The fraction of examples whose pair is split mid-sentence.
  double split_mid_sentence = 0;
  double labelled_pairs = 0;  // The fraction of examples that have a pair label.
};

// Measures the first examples of an epoch of `order`, which must have some.
absl::StatusOr<EpochSummary> SummarizeEpoch(const ExampleBuilder& builder, ExampleOrder order);

}  // namespace drover
