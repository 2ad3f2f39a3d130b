// The order in which training reads a data set: an endless series of shuffled epochs. A sample
// index is a position in that order, counted from the start of the first epoch. The example at any
// sample index can be found without going through the earlier ones, so resuming needs no loader
// state.
//
// Each epoch shuffles the shards, cuts them into small groups, and then shuffles the windows within
// each group, so that a reader has few files open at a time. In a mix, each data set has such an
// order of its own, and the orders are interleaved according to the weights.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/ranges.h"
#include "dataloader/example_spec.h"

namespace drover {

// Identifies one example. The epoch is part of the id because a window is masked anew in each
// epoch.
struct ExampleId {
  int64_t epoch = 0;
  int shard = 0;
  int64_t window = 0;

  auto operator<=>(const ExampleId&) const = default;
};

// Maps sample indices to the shards and windows that they read, using only the manifest. Not
// thread-safe.
class ExampleOrder {
 public:
  // `split` must outlive this object. If the split is empty, only examples_per_epoch() may be
  // called.
  ExampleOrder(const SplitInfo& split, ExampleSpec spec);

  // The number of examples in an epoch. For a mix, this is the number of examples that come before
  // any data set starts to repeat.
  int64_t examples_per_epoch() const { return examples_per_epoch_; }

  // Returns, for each data set of a mix, how many epochs of it the first `sample_count` examples
  // make.
  std::vector<double> EpochsIn(int64_t sample_count) const;

  // Returns the window ranges that make up the sample indices `samples`, in order.
  std::vector<WindowRange> Slice(Range samples);

  // Like examples_per_epoch() and Slice(), but for data set number `data_set` of a mix alone, in
  // its own order. Without a mix, `data_set` is 0.
  int64_t examples_of(int data_set) const { return sources_[data_set].examples; }
  std::vector<WindowRange> SliceOf(int data_set, Range samples);

 private:
  // The shuffled shards of one epoch of one data set.
  struct Epoch {
    int64_t number = -1;
    std::vector<int> shards;
    std::vector<int64_t> group_ends;  // The number of windows up to the end of each group.
  };

  // One data set of a mix, or the only one.
  struct Source {
    Range shards;
    int64_t examples = 0;
    // The fraction that this source takes of the samples that earlier sources leave, as a
    // fixed-point number in units of 2^-62.
    int64_t share = 0;
    // A cache of two epochs, because near an epoch's end ranks ask for it and the next alternately.
    std::array<Epoch, 2> epochs;

    // Returns how many of the first `samples` offered to this source it takes.
    int64_t CountAmong(int64_t samples) const {
      return static_cast<int64_t>((static_cast<__int128_t>(samples) * share) >> 62);
    }
  };

  const Epoch& ShuffledEpoch(Source& source, int64_t number);
  // Appends the ranges for `samples`, which are indices in the source's own order.
  void SliceSource(Source& source, Range samples, std::vector<WindowRange>& ranges);
  int64_t CountSamplesBeforeRepeat() const;

  const SplitInfo& split_;
  ExampleSpec spec_;
  std::vector<Source> sources_;
  int64_t examples_per_epoch_ = 0;
};

// Appends the ids of the examples in `range` to `examples`, in order.
void ListExamples(const SplitInfo& split, const ExampleSpec& spec, const WindowRange& range,
                  std::vector<ExampleId>& examples);

// Returns the sample indices that training step `step` reads. Each sequence length has its own
// order, and a phase continues where the earlier phases of the same length ended. The result
// ignores the job's data.skipped; MapAroundSkippedSamples applies that.
Range SamplesOfStep(const Job& job, int64_t step);

// Maps `samples`, a result of SamplesOfStep, to the sample indices that are really read once the
// ranges in the job's data.skipped for `length` are left out. The result has several ranges if a
// skipped range falls inside.
std::vector<Range> MapAroundSkippedSamples(const Job& job, int length, Range samples);

}  // namespace drover
