// Tests of how the example order interleaves the data sets of a mix.
#include <set>

#include "tests/dataloader/numbered_corpus.h"

namespace drover {
namespace {

// Returns the split of a mix of three data sets with 40, 1 and 3 shards. No shard files are needed,
// because the order reads only the manifest.
SplitInfo Mix(const std::array<double, 3>& weights) {
  SplitInfo split;
  for (const int shards : {40, 1, 3}) {
    for (int i = 0; i < shards; ++i) {
      ShardInfo& shard = *split.add_shards();
      shard.set_documents(2);
      shard.set_tokens(300 + i);
    }
    const double weight = weights[split.mix_size()];
    MixComponent& component = *split.add_mix();
    component.set_shards(shards);
    component.set_weight(weight);
  }
  return split;
}

int SourceOf(const ExampleId& id) { return id.shard < 40 ? 0 : id.shard < 41 ? 1 : 2; }

std::vector<ExampleId> Ids(const SplitInfo& split, Range samples) {
  const ExampleSpec spec = MakeSpec(32, PAIR_TASK_SOP);
  std::vector<ExampleId> ids;
  for (const WindowRange& range : ExampleOrder(split, spec).Slice(samples)) {
    ListExamples(split, spec, range, ids);
  }
  return ids;
}

TEST(MixTest, EveryRangeOfSamplesFollowsTheWeights) {
  const SplitInfo split = Mix({0.5, 0.2, 0.3});
  for (const int64_t begin : {0L, 37L, 1'000'000'000'000L}) {
    std::array<int, 3> counts{};
    for (const ExampleId& id : Ids(split, {begin, begin + 100})) ++counts[SourceOf(id)];
    EXPECT_NEAR(counts[0], 50, 1);
    EXPECT_NEAR(counts[1], 20, 1);
    EXPECT_NEAR(counts[2], 30, 1);
  }
}

TEST(MixTest, ASampleIndexGivesTheSameExampleHoweverTheOrderIsSliced) {
  const SplitInfo split = Mix({1, 1e-2, 3.14});
  const std::vector<ExampleId> all = Ids(split, {0, 900});
  std::vector<ExampleId> pieced;
  for (int64_t begin = 0; begin < 900; begin += 9) {
    std::ranges::copy(Ids(split, {begin, begin + 9}), std::back_inserter(pieced));
  }
  EXPECT_EQ(pieced, all);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
}

TEST(MixTest, EachDataSetIsUsedUpBeforeItRepeats) {
  const SplitInfo split = Mix({0.5, 0.2, 0.3});
  const int64_t windows = MakeSpec(32, PAIR_TASK_SOP).WindowCount(split.shards(40));
  int64_t taken = 0;
  for (const ExampleId& id : Ids(split, {0, 500})) {
    if (SourceOf(id) == 1) {
      EXPECT_EQ(id.epoch, taken++ / windows);
    }
  }
  const int64_t epoch = ExampleOrder(split, MakeSpec(32, PAIR_TASK_SOP)).examples_per_epoch();
  for (const ExampleId& id : Ids(split, {0, epoch})) EXPECT_EQ(id.epoch, 0);
  EXPECT_EQ(Ids(split, {epoch, epoch + 1})[0].epoch, 1);
}

}  // namespace
}  // namespace drover
