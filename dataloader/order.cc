#include "dataloader/order.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "common/job/phases.h"
#include "common/random.h"

namespace drover {
namespace {

constexpr int64_t kShardsPerGroup = 16;

// Groups are of nearly equal size, so that no epoch ends on a few poorly mixed shards.
Range ShardsOfGroup(int64_t group, int64_t shards) {
  return Share({.begin = 0, .end = shards}, group, CeilDiv(shards, kShardsPerGroup));
}

}  // namespace

ExampleOrder::ExampleOrder(const SplitInfo& split, ExampleSpec recipe)
    : split_(split), recipe_(std::move(recipe)), sources_(std::max(1, split.mix_size())) {
  double weight_from_here = 0;
  int64_t end = split.shards_size();
  for (int i = static_cast<int>(sources_.size()) - 1; i >= 0; --i) {
    Source& source = sources_[i];
    const double weight = split.mix().empty() ? 1 : split.mix(i).weight();
    weight_from_here += weight;
    source.share = static_cast<int64_t>(weight / weight_from_here * 0x1p62);
    source.shards = {split.mix().empty() ? 0 : end - split.mix(i).shards(), end};
    for (; end > source.shards.begin; --end) {
      source.examples += recipe_.WindowCount(split.shards(static_cast<int>(end - 1)));
    }
  }
  examples_per_epoch_ = sources_.size() == 1 ? sources_[0].examples : CountPlacesBeforeRepeat();
}

std::vector<double> ExampleOrder::EpochsIn(int64_t places) const {
  std::vector<double> epochs;
  for (const Source& source : sources_) {
    const int64_t taken = source.TakesOf(places);
    epochs.push_back(static_cast<double>(taken) / static_cast<double>(source.examples));
    places -= taken;
  }
  return epochs;
}

int64_t ExampleOrder::CountPlacesBeforeRepeat() const {
  int64_t all = 0;
  for (const Source& source : sources_) all += source.examples;
  return *std::ranges::partition_point(std::views::iota(int64_t{0}, all + 1), [&](int64_t place) {
    return std::ranges::max(EpochsIn(place + 1)) <= 1;
  });
}

const ExampleOrder::Epoch& ExampleOrder::Shuffled(Source& source, int64_t number) {
  Epoch& epoch = source.epochs[number % 2];
  if (epoch.number == number) return epoch;
  epoch = {.number = number, .shards = std::vector<int>(source.shards.size())};
  std::iota(epoch.shards.begin(), epoch.shards.end(), source.shards.begin);
  Random(Key(RngPurpose::kShardOrder, recipe_.seed, recipe_.length, number))
      .Shuffle(std::span(epoch.shards));
  for (int64_t windows = 0; windows < source.examples;) {
    const Range group = ShardsOfGroup(std::ssize(epoch.group_ends), source.shards.size());
    for (int64_t i = group.begin; i < group.end; ++i) {
      windows += recipe_.WindowCount(split_.shards(epoch.shards[i]));
    }
    epoch.group_ends.push_back(windows);
  }
  return epoch;
}

void ExampleOrder::SliceSource(Source& source, Range places, std::vector<WindowRange>& ranges) {
  while (places.size() > 0) {
    const auto& [epoch, order, group_ends] = Shuffled(source, places.begin / source.examples);
    const int64_t place = places.begin % source.examples;
    const int64_t group = std::ranges::upper_bound(group_ends, place) - group_ends.begin();
    const int64_t count = std::min(places.size(), group_ends[group] - place);
    const Range shards = ShardsOfGroup(group, std::ssize(order));

    WindowRange& range = ranges.emplace_back();
    range.set_epoch(epoch);
    range.mutable_shards()->Assign(order.begin() + shards.begin, order.begin() + shards.end);
    range.set_begin(place - (group == 0 ? 0 : group_ends[group - 1]));
    range.set_end(range.begin() + count);
    places.begin += count;
  }
}

std::vector<WindowRange> ExampleOrder::Slice(Range places) {
  std::vector<WindowRange> ranges;
  if (sources_.size() == 1) {
    SliceSource(sources_[0], places, ranges);
    return ranges;
  }
  for (int64_t next = places.begin; next < places.end; ++next) {
    // The first source whose count goes up at a place takes it. The last takes all that reach it.
    int64_t place = next;
    Source* source = sources_.data();
    while (source->TakesOf(place + 1) == source->TakesOf(place)) {
      place -= source->TakesOf(place);
      ++source;
    }
    SliceSource(*source, {source->TakesOf(place), source->TakesOf(place + 1)}, ranges);
  }
  return ranges;
}

std::vector<WindowRange> ExampleOrder::SliceOf(int data_set, Range places) {
  std::vector<WindowRange> ranges;
  SliceSource(sources_[data_set], places, ranges);
  return ranges;
}

void ListExamples(const SplitInfo& split, const ExampleSpec& recipe, const WindowRange& range,
                  std::vector<ExampleId>& examples) {
  std::vector<int64_t> starts = {0};
  for (const int shard : range.shards()) {
    starts.push_back(starts.back() + recipe.WindowCount(split.shards(shard)));
  }
  const uint64_t key =
      Key(RngPurpose::kWindowOrder, recipe.seed, recipe.length, range.epoch(), range.shards(0));
  for (int64_t place = range.begin(); place < range.end(); ++place) {
    const int64_t window = Permute(place, starts.back(), key);
    const int slot =
        static_cast<int>(std::ranges::upper_bound(starts, window) - starts.begin()) - 1;
    examples.push_back(
        {.epoch = range.epoch(), .shard = range.shards(slot), .window = window - starts[slot]});
  }
}

Range PlacesOfStep(const Job& job, int64_t step) {
  const PhasePosition position = LocateStep(job, step);
  const Phase& phase = job.phases(position.index);
  int64_t begin = position.steps_before * phase.global_batch();
  for (int i = 0; i < position.index; ++i) {
    const Phase& earlier = job.phases(i);
    if (earlier.length() == phase.length()) begin += earlier.steps() * earlier.global_batch();
  }
  return {.begin = begin, .end = begin + phase.global_batch()};
}

std::vector<Range> AroundSkipped(const Job& job, int length, Range places) {
  std::vector<Range> gaps;
  for (const SkippedExamples& gap : job.data().skipped()) {
    if (gap.length() == length) gaps.push_back({.begin = gap.begin(), .end = gap.end()});
  }
  std::ranges::sort(gaps, {}, &Range::begin);

  std::vector<Range> parts;
  int64_t passed = 0;  // Gaps may overlap.
  for (Range gap : gaps) {
    gap.begin = std::max(gap.begin, passed);
    if (gap.begin >= places.end) break;
    if (gap.size() <= 0) continue;
    if (gap.begin > places.begin) {
      parts.push_back({.begin = places.begin, .end = gap.begin});
      places.begin = gap.begin;
    }
    places = {.begin = places.begin + gap.size(), .end = places.end + gap.size()};
    passed = gap.end;
  }
  if (places.size() > 0) parts.push_back(places);
  return parts;
}

}  // namespace drover
