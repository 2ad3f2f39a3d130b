#include "dataloader/order.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "common/job/phases.h"
#include "common/random.h"

namespace drover {
namespace {

constexpr int64_t kShardsPerGroup = 16;

// Returns the positions, in an epoch's shuffled list of `shards` shards, that form group number
// `group`. Groups are of nearly equal size, so that no epoch ends with a small, poorly mixed group.
Range ShardsOfGroup(int64_t group, int64_t shards) {
  return EvenSplit({.begin = 0, .end = shards}, group, CeilDiv(shards, kShardsPerGroup));
}

}  // namespace

ExampleOrder::ExampleOrder(const SplitInfo& split, ExampleSpec spec)
    : split_(split), spec_(std::move(spec)), sources_(std::max(1, split.mix_size())) {
  double weight_from_here = 0;
  int64_t end = split.shards_size();
  for (int i = static_cast<int>(sources_.size()) - 1; i >= 0; --i) {
    Source& source = sources_[i];
    const double weight = split.mix().empty() ? 1 : split.mix(i).weight();
    weight_from_here += weight;
    source.share = static_cast<int64_t>(weight / weight_from_here * 0x1p62);
    source.shards = {split.mix().empty() ? 0 : end - split.mix(i).shards(), end};
    for (; end > source.shards.begin; --end) {
      source.examples += spec_.WindowCount(split.shards(static_cast<int>(end - 1)));
    }
  }
  examples_per_epoch_ = sources_.size() == 1 ? sources_[0].examples : CountSamplesBeforeRepeat();
}

std::vector<double> ExampleOrder::EpochsIn(int64_t sample_count) const {
  std::vector<double> epochs;
  for (const Source& source : sources_) {
    const int64_t taken = source.CountAmong(sample_count);
    epochs.push_back(static_cast<double>(taken) / static_cast<double>(source.examples));
    sample_count -= taken;
  }
  return epochs;
}

int64_t ExampleOrder::CountSamplesBeforeRepeat() const {
  int64_t all = 0;
  for (const Source& source : sources_) all += source.examples;
  return *std::ranges::partition_point(std::views::iota(int64_t{0}, all + 1), [&](int64_t index) {
    return std::ranges::max(EpochsIn(index + 1)) <= 1;
  });
}

const ExampleOrder::Epoch& ExampleOrder::ShuffledEpoch(Source& source, int64_t number) {
  Epoch& epoch = source.epochs[number % 2];
  if (epoch.number == number) return epoch;
  epoch = {.number = number, .shards = std::vector<int>(source.shards.size())};
  std::iota(epoch.shards.begin(), epoch.shards.end(), source.shards.begin);
  Random(Key(RngPurpose::kShardOrder, spec_.seed, spec_.length, number))
      .Shuffle(std::span(epoch.shards));
  for (int64_t windows = 0; windows < source.examples;) {
    const Range group = ShardsOfGroup(std::ssize(epoch.group_ends), source.shards.size());
    for (int64_t i = group.begin; i < group.end; ++i) {
      windows += spec_.WindowCount(split_.shards(epoch.shards[i]));
    }
    epoch.group_ends.push_back(windows);
  }
  return epoch;
}

void ExampleOrder::SliceSource(Source& source, Range samples, std::vector<WindowRange>& ranges) {
  while (samples.size() > 0) {
    const auto& [epoch, order, group_ends] = ShuffledEpoch(source, samples.begin / source.examples);
    const int64_t index = samples.begin % source.examples;
    const int64_t group = std::ranges::upper_bound(group_ends, index) - group_ends.begin();
    const int64_t count = std::min(samples.size(), group_ends[group] - index);
    const Range shards = ShardsOfGroup(group, std::ssize(order));

    WindowRange& range = ranges.emplace_back();
    range.set_epoch(epoch);
    range.mutable_shards()->Assign(order.begin() + shards.begin, order.begin() + shards.end);
    range.set_begin(index - (group == 0 ? 0 : group_ends[group - 1]));
    range.set_end(range.begin() + count);
    samples.begin += count;
  }
}

std::vector<WindowRange> ExampleOrder::Slice(Range samples) {
  std::vector<WindowRange> ranges;
  if (sources_.size() == 1) {
    SliceSource(sources_[0], samples, ranges);
    return ranges;
  }
  for (int64_t next = samples.begin; next < samples.end; ++next) {
    // The sample goes to the first source whose count rises at this index. Each source that
    // declines it passes on the index among the samples that it left. The last source takes all
    // that reach it.
    int64_t index = next;
    Source* source = sources_.data();
    while (source->CountAmong(index + 1) == source->CountAmong(index)) {
      index -= source->CountAmong(index);
      ++source;
    }
    SliceSource(*source, {source->CountAmong(index), source->CountAmong(index + 1)}, ranges);
  }
  return ranges;
}

std::vector<WindowRange> ExampleOrder::SliceOf(int data_set, Range samples) {
  std::vector<WindowRange> ranges;
  SliceSource(sources_[data_set], samples, ranges);
  return ranges;
}

void ListExamples(const SplitInfo& split, const ExampleSpec& spec, const WindowRange& range,
                  std::vector<ExampleId>& examples) {
  std::vector<int64_t> starts = {0};
  for (const int shard : range.shards()) {
    starts.push_back(starts.back() + spec.WindowCount(split.shards(shard)));
  }
  const uint64_t key =
      Key(RngPurpose::kWindowOrder, spec.seed, spec.length, range.epoch(), range.shards(0));
  for (int64_t index = range.begin(); index < range.end(); ++index) {
    const int64_t window = Permute(index, starts.back(), key);
    const int slot =
        static_cast<int>(std::ranges::upper_bound(starts, window) - starts.begin()) - 1;
    examples.push_back(
        {.epoch = range.epoch(), .shard = range.shards(slot), .window = window - starts[slot]});
  }
}

Range SamplesOfStep(const Job& job, int64_t step) {
  const PhasePosition position = LocateStep(job, step);
  const Phase& phase = job.phases(position.index);
  int64_t begin = position.steps_before * phase.global_batch();
  for (int i = 0; i < position.index; ++i) {
    const Phase& earlier = job.phases(i);
    if (earlier.length() == phase.length()) begin += earlier.steps() * earlier.global_batch();
  }
  return {.begin = begin, .end = begin + phase.global_batch()};
}

std::vector<Range> MapAroundSkippedSamples(const Job& job, int length, Range samples) {
  std::vector<Range> gaps;
  for (const SkippedExamples& gap : job.data().skipped()) {
    if (gap.length() == length) gaps.push_back({.begin = gap.begin(), .end = gap.end()});
  }
  std::ranges::sort(gaps, {}, &Range::begin);

  std::vector<Range> parts;
  int64_t passed = 0;  // The end of the gaps handled so far. Gaps may overlap.
  for (Range gap : gaps) {
    gap.begin = std::max(gap.begin, passed);
    if (gap.begin >= samples.end) break;
    if (gap.size() <= 0) continue;
    if (gap.begin > samples.begin) {
      parts.push_back({.begin = samples.begin, .end = gap.begin});
      samples.begin = gap.begin;
    }
    samples = {.begin = samples.begin + gap.size(), .end = samples.end + gap.size()};
    passed = gap.end;
  }
  if (samples.size() > 0) parts.push_back(samples);
  return parts;
}

}  // namespace drover
