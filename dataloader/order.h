// The order in which windows are read: an endless series of epochs, any place of which can be
// found directly. Each epoch shuffles the shards and cuts them into small groups, then shuffles the
// windows within each group, so that a reader has few files open at a time.
//
// In a mix, each data set has such an order of its own, and they take turns by their weights.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/ranges.h"
#include "dataloader/example_spec.h"

namespace drover {

// Names one example.
struct ExampleId {
  int64_t epoch = 0;
  int shard = 0;
  int64_t window = 0;

  auto operator<=>(const ExampleId&) const = default;
};

// Decides which shards a stretch of the order reads. Not thread-safe.
class ExampleOrder {
 public:
  // `split` must outlive this object. Only examples_per_epoch() may be called if it is empty.
  ExampleOrder(const SplitInfo& split, ExampleSpec recipe);

  // In a mix: how many come before any is repeated.
  int64_t examples_per_epoch() const { return examples_per_epoch_; }

  // For each data set, how often the first `places` go through it.
  std::vector<double> EpochsIn(int64_t places) const;

  // The ranges that make up `places`, which count from the start of the first epoch.
  std::vector<WindowRange> Slice(Range places);

  // For one data set of a mix alone, or for the only one: its examples, and ranges in its own
  // order.
  int64_t examples_of(int data_set) const { return sources_[data_set].examples; }
  std::vector<WindowRange> SliceOf(int data_set, Range places);

 private:
  struct Epoch {
    int64_t number = -1;
    std::vector<int> shards;
    std::vector<int64_t> group_ends;
  };

  // One data set.
  struct Source {
    Range shards;
    int64_t examples = 0;
    // Of the places that the sources before it leave, the share that it takes, in units of 2^-62.
    int64_t share = 0;
    std::array<Epoch, 2> epochs;  // Around the end of one, ranks ask for both in turn.

    int64_t TakesOf(int64_t places) const {
      return static_cast<int64_t>((static_cast<__int128_t>(places) * share) >> 62);
    }
  };

  const Epoch& Shuffled(Source& source, int64_t number);
  void SliceSource(Source& source, Range places, std::vector<WindowRange>& ranges);
  int64_t CountPlacesBeforeRepeat() const;

  const SplitInfo& split_;
  ExampleSpec recipe_;
  std::vector<Source> sources_;
  int64_t examples_per_epoch_ = 0;
};

// Appends the examples of a range, in order.
void ListExamples(const SplitInfo& split, const ExampleSpec& recipe, const WindowRange& range,
                  std::vector<ExampleId>& examples);

// The places that a training step reads, in the order for its phase's length. Phases of equal
// length continue one order. They are counted as if the job's data.skipped were not in the order.
Range PlacesOfStep(const Job& job, int64_t step);

// Where such `places` lie in the whole order for `length`.
std::vector<Range> AroundSkipped(const Job& job, int length, Range places);

}  // namespace drover
