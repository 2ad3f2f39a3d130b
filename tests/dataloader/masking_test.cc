// Tests of which tokens masking chooses, and of how it corrupts them.
#include "dataloader/masking.h"

#include <map>

#include "tests/dataloader/numbered_corpus.h"

namespace drover {
namespace {

using testing::IsEmpty;

constexpr TokenId kStart = 5;
constexpr TokenId kContinuation = 6;

class MaskingTest : public testing::Test {
 protected:
  MaskingTest() { vocabulary_.continues_word[kContinuation] = true; }

  // Returns a sentence pair of `length` tokens that contains one [UNK]. A fraction `continuations`
  // of its other text tokens continue a word.
  std::vector<TokenId> Text(int length, double continuations) {
    std::vector<TokenId> ids(length);
    for (TokenId& id : ids) id = random_.Unit() < continuations ? kContinuation : kStart;
    ids.front() = vocabulary_.cls;
    ids[length / 3] = vocabulary_.unknown;
    ids.back() = ids[length / 2] = vocabulary_.sep;
    return ids;
  }

  std::vector<Target> MaskCopy(std::vector<TokenId> ids, const ExampleSpec& spec) {
    return Mask(ids, vocabulary_, spec, random_);
  }

  Vocabulary vocabulary_{.pieces = std::vector<std::string>(1000),
                         .continues_word = std::vector<bool>(1000),
                         .pad = 0,
                         .unknown = 1,
                         .cls = 2,
                         .sep = 3,
                         .mask = 4};
  Random random_{1};
};

TEST_F(MaskingTest, TheBudgetFollowsTheLengthAndRoundsHalvesToEven) {
  for (const auto& [length, targets] :
       {std::pair{6, 1U}, {30, 4U}, {50, 8U}, {128, 19U}, {512, 77U}}) {
    EXPECT_EQ(MaskCopy(Text(length, 0), MakeSpec(length, PAIR_TASK_SOP)).size(), targets) << length;
  }
  ExampleSpec capped = MakeSpec(512, PAIR_TASK_SOP);
  capped.max_predictions = 20;
  EXPECT_EQ(MaskCopy(Text(512, 0), capped).size(), 20U);
}

TEST_F(MaskingTest, SmoothingFavoursATokenByAPowerOfItsRarity) {
  std::vector<float> unigram_losses(vocabulary_.size(), 2);
  unigram_losses[kContinuation] = 2 + std::log(10.0F);
  ExampleSpec spec = MakeSpec(8, PAIR_TASK_NONE);
  spec.objective.set_mask_smoothing(0.7);
  double rare = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::vector<TokenId> ids = {vocabulary_.cls, kStart, kContinuation, kStart, vocabulary_.sep};
    const std::vector<Target> targets = Mask(ids, vocabulary_, spec, random_, unigram_losses);
    ASSERT_EQ(targets.size(), 1U);
    rare += targets[0].id == kContinuation ? 1 : 0;
  }
  const double weight = std::pow(10, 0.7);
  EXPECT_NEAR(rare / 20'000, weight / (weight + 2), 0.01);
}

TEST_F(MaskingTest, CorruptsTargetsEightyTenTenAndNothingElse) {
  for (const Masking masking : {MASKING_TOKEN, MASKING_WHOLE_WORD, MASKING_NGRAM}) {
    double targets = 0;
    double masked = 0;
    double kept = 0;
    for (int i = 0; i < 1000; ++i) {
      const std::vector<TokenId> original = Text(128, 0.3);
      std::vector<TokenId> ids = original;
      for (const Target& target :
           Mask(ids, vocabulary_, MakeSpec(128, PAIR_TASK_SOP, masking), random_)) {
        EXPECT_FALSE(vocabulary_.IsSpecial(target.id));
        ++targets;
        masked += ids[target.position] == vocabulary_.mask ? 1 : 0;
        kept += ids[target.position] == target.id ? 1 : 0;
        ids[target.position] = target.id;
      }
      ASSERT_EQ(ids, original);
    }
    EXPECT_NEAR(targets / 1000 / 128, 0.15, 0.003);
    EXPECT_NEAR(masked / targets, 0.8, 0.01);
    EXPECT_NEAR(kept / targets, 0.1, 0.01);
  }
}

TEST_F(MaskingTest, OnlyTokenModeMasksPartOfAWord) {
  for (const Masking masking : {MASKING_TOKEN, MASKING_WHOLE_WORD, MASKING_NGRAM}) {
    int broken_words = 0;
    for (int i = 0; i < 200; ++i) {
      const std::vector<TokenId> ids = Text(64, 0.4);
      std::vector<bool> chosen(ids.size());
      for (const Target& t : MaskCopy(ids, MakeSpec(64, PAIR_TASK_SOP, masking))) {
        chosen[t.position] = true;
      }
      for (size_t at = 1; at < ids.size(); ++at) {
        const bool joined = ids[at] == kContinuation && !vocabulary_.IsSpecial(ids[at - 1]);
        broken_words += joined && chosen[at] != chosen[at - 1] ? 1 : 0;
      }
    }
    EXPECT_EQ(broken_words > 0, masking == MASKING_TOKEN);
  }
}

TEST_F(MaskingTest, SpanLengthsFallAsOneOverN) {
  // The masking is so sparse that two spans hardly ever touch and get counted as one.
  ExampleSpec spec = MakeSpec(60'000, PAIR_TASK_SOP, MASKING_NGRAM);
  spec.objective.set_mask_probability(0.005);
  std::map<size_t, double> lengths;
  double spans = 0;
  for (int i = 0; i < 40; ++i) {
    const std::vector<Target> targets = MaskCopy(Text(60'000, 0), spec);
    for (size_t first = 0, last = 1; last <= targets.size(); ++last) {
      if (last < targets.size() && targets[last].position == targets[last - 1].position + 1) {
        continue;
      }
      ++lengths[last - first];
      first = last;
      ++spans;
    }
  }
  EXPECT_NEAR(lengths[1] / spans, 6.0 / 11, 0.02);
  EXPECT_NEAR(lengths[2] / spans, 3.0 / 11, 0.02);
  EXPECT_NEAR(lengths[3] / spans, 2.0 / 11, 0.02);
}

TEST_F(MaskingTest, AWordBeyondTheBudgetGivesNoTarget) {
  EXPECT_THAT(MaskCopy({2, kStart, kContinuation, 3}, MakeSpec(8, PAIR_TASK_NONE, MASKING_NGRAM)),
              IsEmpty());
}

}  // namespace
}  // namespace drover
