// Tests of the path from shards to batches: windows, sentence pairs, order, packing and
// prefetching.
#include <fstream>

#include "dataloader/batch.h"
#include "dataloader/prefetcher.h"
#include "dataloader/window.h"
#include "tests/dataloader/numbered_corpus.h"

namespace drover {
namespace {

using testing::Each;
using testing::ElementsAre;

// Undoes the masking of `example`, and returns the range of consecutive ids in each of its
// segments. Also checks the special tokens: [CLS] has id 2 and [SEP] has id 3.
std::vector<Range> Segments(Example example) {
  for (const Target& target : example.targets) example.ids[target.position] = target.id;
  EXPECT_EQ(example.ids.front(), 2);
  EXPECT_EQ(example.ids[example.first_segment_length - 1], 3);
  EXPECT_EQ(example.ids.back(), 3);
  std::vector<Range> segments;
  for (size_t i = 1; i < example.ids.size(); ++i) {
    if (example.ids[i] == 3) continue;
    if (example.ids[i - 1] < NumberedCorpus::kFirstId) {
      segments.push_back({.begin = example.ids[i], .end = example.ids[i]});
    }
    EXPECT_EQ(segments.back().end++, example.ids[i]);
  }
  return segments;
}

class ExamplesTest : public testing::Test {
 protected:
  const NumberedCorpus corpus_{NumberedCorpus::RandomShape(300, 1), /*shard_tokens=*/500};
};

TEST_F(ExamplesTest, AnEpochHoldsEveryTokenAndNoExampleCrossesADocument) {
  for (const int length : {5, 8, 33, 128, 512}) {
    for (const PairTask task : {PAIR_TASK_NONE, PAIR_TASK_SOP}) {
      std::vector<int> uses(corpus_.documents.size());
      for (const Example& example : corpus_.Epoch(MakeSpec(length, task))) {
        EXPECT_LE(std::ssize(example.ids), length);
        const std::vector<Range> segments = Segments(example);
        for (const Range segment : segments) {
          EXPECT_EQ(corpus_.documents[segment.end - 1], corpus_.documents[segments[0].begin]);
          for (int64_t id = segment.begin; id < segment.end; ++id) ++uses[id];
        }
      }
      EXPECT_EQ(std::ranges::count(uses, 0), NumberedCorpus::kFirstId) << length;
      EXPECT_LT(std::ranges::count_if(uses, [](int n) { return n > 1; }), uses.size() / 5)
          << length;
    }
  }
}

TEST_F(ExamplesTest, ExamplesThatCrossDocumentsAreFullAndHaveASeparatorAtEachCrossing) {
  for (const int length : {5, 8, 33, 128}) {
    ExampleSpec spec = MakeSpec(length, PAIR_TASK_NONE);
    const size_t within_documents = corpus_.Epoch(spec).size();
    spec.objective.set_cross_documents(true);
    const std::vector<Example> examples = corpus_.Epoch(spec);
    EXPECT_LT(examples.size(), within_documents) << length;
    std::vector<int> uses(corpus_.documents.size());
    int64_t own_tokens = 0;
    double snapped = 0;
    for (const Example& example : examples) {
      EXPECT_LE(std::ssize(example.ids), length);
      const std::vector<Range> segments = Segments(example);
      ASSERT_EQ(std::ssize(segments), std::ranges::count(example.ids, 3));
      for (size_t i = 0; i < segments.size(); ++i) {
        const auto document = corpus_.documents[segments[0].begin] + static_cast<int>(i);
        EXPECT_EQ(corpus_.documents[segments[i].begin], document);
        EXPECT_EQ(corpus_.documents[segments[i].end - 1], document);
        EXPECT_TRUE(i == 0 || segments[i].begin == segments[i - 1].end);
        for (int64_t id = segments[i].begin; id < segments[i].end; ++id) ++uses[id];
      }
      own_tokens += example.own_tokens;
      snapped += corpus_.starts_sentence[segments[0].begin] ? 1 : 0;
    }
    EXPECT_EQ(std::ranges::count(uses, 0), NumberedCorpus::kFirstId) << length;
    EXPECT_EQ(own_tokens, std::ssize(uses) - NumberedCorpus::kFirstId) << length;
    EXPECT_TRUE(length < 128 || snapped > 0.7 * static_cast<double>(examples.size()));
  }
}

TEST_F(ExamplesTest, WindowsSnapToSentencesUnlessToldNotTo) {
  const auto share_at_sentence_start = [&](const ExampleSpec& spec) {
    double snapped = 0;
    const std::vector<Example> examples = corpus_.Epoch(spec);
    for (const Example& e : examples) {
      snapped += corpus_.starts_sentence[Segments(e)[0].begin] ? 1 : 0;
    }
    return snapped / static_cast<double>(examples.size());
  };
  ExampleSpec spec = MakeSpec(128, PAIR_TASK_NONE);
  EXPECT_GT(share_at_sentence_start(spec), 0.85);
  spec.snap_to_sentences = false;
  EXPECT_LT(share_at_sentence_start(spec), 0.7);
}

TEST_F(ExamplesTest, PairLabelsSayWhatTheTextShowsAndAreBalanced) {
  for (const PairTask task : {PAIR_TASK_SOP, PAIR_TASK_NSP}) {
    std::array<double, 2> labels{};
    for (const Example& example : corpus_.Epoch(MakeSpec(24, task))) {
      const std::vector<Range> s = Segments(example);
      ASSERT_EQ(s.size(), example.ids.size() == 3 ? 1U : 2U);
      if (example.pair_label == kNoLabel) {
        EXPECT_TRUE(s.size() == 1 || s[0].end == s[1].begin);
        continue;
      }
      ++labels[example.pair_label];
      const bool one_document = corpus_.documents[s[0].begin] == corpus_.documents[s[1].end - 1];
      const bool swapped = task == PAIR_TASK_SOP && example.pair_label == 1;
      EXPECT_EQ(one_document, task == PAIR_TASK_SOP || example.pair_label == 0);
      if (!one_document) continue;
      const int64_t junction = s[swapped ? 0 : 1].begin;
      EXPECT_EQ(s[swapped ? 1 : 0].end, junction);
      EXPECT_EQ(example.split_mid_sentence, !corpus_.starts_sentence[junction]);
    }
    EXPECT_NEAR(labels[1] / (labels[0] + labels[1]), 0.5, 0.04);
  }
}

TEST_F(ExamplesTest, WhereTextsStartAndEndInSentencesDoesNotRevealThePairLabel) {
  // Returns the accuracy of the best rule that sees only which of a pair's ends are boundaries.
  const auto best_rule = [&](const ExampleSpec& spec) {
    std::array<std::array<double, 2>, 16> counts{};
    double labelled = 0;
    double examples = 0;
    for (int epoch = 0; epoch < 8; ++epoch) {
      for (const Example& example : corpus_.Epoch(spec, epoch)) {
        ++examples;
        if (example.pair_label == kNoLabel) continue;
        const std::vector<Range> s = Segments(example);
        size_t pattern = 0;
        for (const int64_t id : {s[0].begin, s[0].end, s[1].begin, s[1].end}) {
          const bool bound = id == std::ssize(corpus_.documents) || corpus_.starts_sentence[id];
          pattern = (2 * pattern) + (bound ? 1 : 0);
        }
        ++counts[pattern][example.pair_label];
        ++labelled;
      }
    }
    EXPECT_GT(labelled / examples, 0.25);
    double right = 0;
    for (const auto& by_label : counts) right += std::ranges::max(by_label);
    return right / labelled;
  };
  for (const PairTask task : {PAIR_TASK_SOP, PAIR_TASK_NSP}) {
    for (const int length : {32, 64}) {
      ExampleSpec spec = MakeSpec(length, task);
      EXPECT_LT(best_rule(spec), 0.53) << task << " at length " << length;
      spec.objective.set_match_pair_ends(false);
      EXPECT_GT(best_rule(spec), 0.65) << task << " at length " << length;
    }
  }
}

TEST_F(ExamplesTest, NeitherLengthNorADocumentsOpeningRevealsTheNspLabel) {
  for (const int length : {16, 64}) {
    const std::vector<Example> whole_windows = corpus_.Epoch(MakeSpec(length, PAIR_TASK_SOP));
    const std::vector<Example> examples = corpus_.Epoch(MakeSpec(length, PAIR_TASK_NSP));
    size_t negatives = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
      if (examples[i].pair_label != 1) continue;
      ++negatives;
      ASSERT_EQ(examples[i].ids.size(), whole_windows[i].ids.size());
      const int64_t second = Segments(examples[i])[1].begin;
      ASSERT_EQ(corpus_.documents[second - 1], corpus_.documents[second]);
    }
    EXPECT_GT(negatives, examples.size() * 2 / 5) << length;
  }
}

// Runs that 1.0.0 stored go on with these pairs.
TEST_F(ExamplesTest, PairsWithUnmatchedEndsNeverChange) {
  const auto digest = [&](PairTask task) {
    ExampleSpec spec = MakeSpec(32, task);
    spec.objective.set_match_pair_ends(false);
    uint64_t sum = 0;
    for (const Example& example : corpus_.Epoch(spec)) {
      for (const TokenId id : example.ids) sum = (31 * sum) + id + example.pair_label;
    }
    return sum;
  };
  EXPECT_EQ(digest(PAIR_TASK_SOP), 11943705360843850858U);
  EXPECT_EQ(digest(PAIR_TASK_NSP), 18132718596637876895U);
}

TEST(NspTest, FindsAnotherDocumentWhenOneFillsSeveralShards) {
  const NumberedCorpus corpus({std::vector(100, 5), std::vector(100, 5)}, /*shard_tokens=*/50);
  int negatives = 0;
  for (const Example& example : corpus.Epoch(MakeSpec(16, PAIR_TASK_NSP))) {
    if (example.pair_label != 1) continue;
    ++negatives;
    const std::vector<Range> s = Segments(example);
    EXPECT_NE(corpus.documents[s[0].begin], corpus.documents[s[1].begin]);
  }
  EXPECT_GT(negatives, 20);
}

TEST_F(ExamplesTest, ReportedCoverageIsWhatNspLeavesUnread) {
  const auto coverage = [&](PairTask task) {
    const ExampleBuilder builder(*corpus_.data, Split::kTrain, MakeSpec(64, task));
    return OrDie(SummarizeEpoch(builder, builder.order())).coverage;
  };
  EXPECT_EQ(coverage(PAIR_TASK_SOP), 1);
  EXPECT_NEAR(coverage(PAIR_TASK_NSP), 0.77, 0.05);
}

TEST_F(ExamplesTest, EpochsAndSeedsChangeBothOrderAndMasks) {
  ExampleSpec spec = MakeSpec(64, PAIR_TASK_NONE);
  const std::vector<Example> first = corpus_.Epoch(spec);
  EXPECT_EQ(corpus_.Epoch(spec), first);
  const std::vector<Example> next_epoch = corpus_.Epoch(spec, 1);
  ++spec.seed;
  for (const std::vector<Example>& other : {next_epoch, corpus_.Epoch(spec)}) {
    size_t same_text = 0;
    size_t same_mask = 0;
    for (size_t i = 0; i < first.size(); ++i) {
      same_text += Segments(first[i]) == Segments(other[i]) ? 1 : 0;
      same_mask += std::ranges::count(other, first[i].targets, &Example::targets);
    }
    EXPECT_LT(same_text, first.size() / 50);
    EXPECT_LT(same_mask, first.size() / 20);
  }
}

TEST_F(ExamplesTest, AnySampleCanBeBuiltWithoutThoseBeforeIt) {
  const ExampleSpec spec = MakeSpec(32, PAIR_TASK_NSP, MASKING_NGRAM);
  const std::vector<Example> epoch = corpus_.Epoch(spec, 1'000'000);
  const ExampleBuilder builder(*corpus_.data, Split::kTrain, spec);
  for (int64_t i = std::ssize(epoch) - 1; i >= 0; i -= 37) {
    const int64_t sample = (1'000'000 * std::ssize(epoch)) + i;
    EXPECT_THAT(OrDie(builder.BuildSamples({.begin = sample, .end = sample + 1})),
                ElementsAre(epoch[i]));
  }
}

TEST(ShardTest, KeepsIdsAbove65535AndRefusesOnesOutOfRange) {
  constexpr std::array kStarts = {0U};
  const Path path = ScratchFolder() / "shard";
  const ShardInfo info = OrDie(WriteShard(path, kStarts, kStarts, std::array{5, 70'000}, 70'001));
  std::vector<TokenId> ids;
  ASSERT_OK(OrDie(Shard::Open(path, info, 70'001)).ReadTokens({1, 2}, ids));
  EXPECT_THAT(ids, ElementsAre(70'000));
  EXPECT_THAT(Shard::Verify(path, info, 70'000), IsRefusal("outside the vocabulary"));
}

TEST(ShardTest, RefusesADocumentThatStartsWithinASentence) {
  const Path path = ScratchFolder() / "shard";
  const ShardInfo info =
      OrDie(WriteShard(path, std::array{0U, 1U}, std::array{0U, 2U}, std::array{5, 6, 7}, 10));
  EXPECT_THAT(Shard::Verify(path, info, 10), IsRefusal("bounds out of order"));
}

TEST_F(ExamplesTest, AShardBeyondTheStartUpCheckIsVerifiedWhenRead) {
  FlipLastByte(corpus_.data->folder() / "train-00003.bin");
  EXPECT_EQ(OrDie(corpus_.data->Verify(0)), corpus_.data->info(Split::kTrain).shards_size());
  const ExampleBuilder builder(*corpus_.data, Split::kTrain, MakeSpec(32, PAIR_TASK_SOP));
  EXPECT_THAT(builder.BuildSamples({0, builder.examples_per_epoch()}),
              IsRefusal("train-00003.bin is damaged"));
}

TEST_F(ExamplesTest, ADamagedIndexIsNamed) {
  FlipLastByte(corpus_.data->folder() / "train-00003.bin.index");
  EXPECT_THAT(corpus_.data->Verify(60), IsRefusal("train-00003.bin.index is damaged"));
}

// Returns the bytes that this process has read from files so far.
int64_t BytesRead() {
  std::string name;
  int64_t bytes = 0;
  std::ifstream("/proc/self/io") >> name >> bytes;
  return bytes;
}

TEST(ShardTest, AReaderReadsLittleMoreThanItsWindows) {
  std::vector<TokenId> tokens(4'000'000);
  std::vector<uint32_t> sentences;
  std::vector<uint32_t> documents;
  for (uint32_t i = 0; i < tokens.size(); ++i) {
    tokens[i] = static_cast<TokenId>(i % 30'000);
    if (i % 20 == 0) sentences.push_back(i);
    if (i % 1000 == 0) documents.push_back(i);
  }
  const Path path = ScratchFolder() / "shard";
  ShardInfo info = OrDie(WriteShard(path, documents, sentences, tokens, 30'000));
  const ExampleSpec spec = MakeSpec(512, PAIR_TASK_NONE);
  const auto read_windows = [&] {
    const Shard shard = OrDie(Shard::Open(path, info, 30'000));
    std::vector<TokenId> ids;
    for (int64_t i = 0; i < spec.WindowCount(info); i += 500) {
      CHECK_OK(shard.ReadTokens(OrDie(FindWindow(shard, spec, i)).tokens, ids));
    }
    return ids;
  };
  const int64_t before = BytesRead();
  const std::vector<TokenId> ids = read_windows();
  EXPECT_GT(BytesRead() - before, 2 * std::ssize(ids));
  EXPECT_LT(BytesRead() - before, info.bytes() / 40);

  info.clear_index_checksum();
  std::filesystem::remove(ShardIndexPath(path));
  EXPECT_EQ(read_windows(), ids);
}

TEST_F(ExamplesTest, AShardThatChangesWhileOpenGivesNoExample) {
  const ExampleSpec spec = MakeSpec(32, PAIR_TASK_SOP);
  const Range samples{0, std::ssize(corpus_.Epoch(spec))};
  const ExampleBuilder builder(*corpus_.data, Split::kTrain, spec);
  const Path path = corpus_.data->folder() / "train-00003.bin";
  const auto refusal = IsRefusal("train-00003.bin is damaged: it was changed or cut short");

  std::fstream(path, std::ios::in | std::ios::out).seekp(-2, std::ios::end).write("\5\0", 2);
  EXPECT_THAT(builder.BuildSamples(samples), refusal);
  std::filesystem::resize_file(path, 0);
  EXPECT_THAT(builder.BuildSamples(samples), refusal);
}

TEST(PackTest, FillerIsASequenceOfItsOwnWithoutTargets) {
  const Example a{.key = 1, .ids = {2, 7, 3, 8, 3}, .first_segment_length = 3, .targets = {{3, 9}}};
  const Example b{.key = 2, .ids = {2, 4, 3}, .first_segment_length = 3, .targets = {{1, 6}}};
  const Batch batch = Pack(std::array{a, b}, /*dropout_key=*/1);
  EXPECT_THAT(batch.offsets, ElementsAre(0, 5, 8, Batch::kRowMultiple));
  EXPECT_THAT(std::span(batch.positions).first(8), ElementsAre(0, 1, 2, 3, 4, 0, 1, 2));
  EXPECT_THAT(std::span(batch.types).first(8), ElementsAre(0, 0, 0, 1, 1, 0, 0, 0));
  EXPECT_THAT(std::span(batch.target_rows).first(2), ElementsAre(3, 6));
  EXPECT_THAT(std::span(batch.target_ids).subspan(2), Each(kNoLabel));

  // A token's dropout key depends on its example and on the step, but not on its row in the batch.
  EXPECT_EQ(Pack(std::array{b}, 1).dropout_keys[1], batch.dropout_keys[6]);
  EXPECT_NE(Pack(std::array{b}, 2).dropout_keys[1], batch.dropout_keys[6]);
  EXPECT_NE(batch.dropout_keys[1], batch.dropout_keys[6]);
}

TEST(PrefetcherTest, DeliversResultsAndErrorsInOrder) {
  Prefetcher<int64_t> squares({.begin = 3, .end = 100}, [](int64_t i) -> absl::StatusOr<int64_t> {
    if (i == 50) return BadInput("fifty");
    return i * i;
  });
  for (int64_t i = 3; i < 50; ++i) EXPECT_EQ(OrDie(squares.Next()), i * i);
  EXPECT_THAT(squares.Next(), IsRefusal("fifty"));
}

}  // namespace
}  // namespace drover
