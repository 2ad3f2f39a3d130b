#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataloader/dataset.h"
#include "dataloader/example.h"
#include "dataloader/order.h"

namespace drover {

// Turns windows into examples. An example is a pure function of the data, the recipe and its id.
// Thread-safe.
class ExampleBuilder {
 public:
  // `data` must outlive this object.
  ExampleBuilder(const Dataset& data, Split split, ExampleSpec recipe);

  // The examples of `ranges`, in order. Fails only if a shard cannot be read.
  absl::StatusOr<std::vector<Example>> Build(std::span<const WindowRange> ranges) const;

  // The examples at `places` of the whole order.
  absl::StatusOr<std::vector<Example>> BuildPlaces(Range places) const;

  int64_t examples_per_epoch() const {
    return ExampleOrder(data_.info(split_), recipe_).examples_per_epoch();
  }

 private:
  struct Segment {
    std::shared_ptr<const Shard> shard;
    Range tokens;
  };

  uint64_t KeyOf(const ExampleId& id) const;
  absl::StatusOr<Example> BuildOne(const ExampleId& id) const;

  // A labelled data set stores its examples whole. Appends one, or one for each choice.
  absl::Status AppendStored(const ExampleId& id, std::vector<Example>& examples) const;

  // Cuts `a` in two and makes a labelled pair of it, returning B.
  absl::StatusOr<Segment> MakePair(int shard, int64_t document, Segment& a, Example& example,
                                   Random& random) const;

  // Up to `length` tokens from any document but number `document` of `shard`, for NSP.
  absl::StatusOr<Segment> ForeignSegment(int shard, int64_t document, int64_t length,
                                         bool at_sentence_start, Random& random) const;

  const Dataset& data_;
  Split split_;
  ExampleSpec recipe_;
};

// What an epoch makes of a corpus, measured on some of its examples.
struct EpochSummary {
  int64_t examples = 0;
  double mean_length = 0;
  double coverage = 0;            // The share of the corpus's tokens that it uses.
  double split_mid_sentence = 0;  // The share of its examples.
};

// The split of `builder` must not be empty.
absl::StatusOr<EpochSummary> SummariseEpoch(const ExampleBuilder& builder);

}  // namespace drover
