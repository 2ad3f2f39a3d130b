// Tests where the scripts of SQuAD 1.1 and 2.0 differ: on answers that normalising leaves empty.
#include <array>

#include "tests/support.h"
#include "trainer/tasks/metrics.h"

namespace drover {
namespace {

TEST(AnswerScoreTest, AnAnswerWithoutWordsHasAnF1OnlyInSquad2) {
  constexpr std::array<std::string_view, 1> kGold = {"A"};
  const AnswerScore first = ScoreAnswer("A", kGold, /*allows_no_answer=*/false);
  EXPECT_EQ(first.exact_match, 1);
  EXPECT_EQ(first.f1, 0);
  const AnswerScore second = ScoreAnswer("A", kGold, /*allows_no_answer=*/true);
  EXPECT_EQ(second.exact_match, 1);
  EXPECT_EQ(second.f1, 1);
}

TEST(AnswerScoreTest, OnlySquad2IgnoresAGoldAnswerWithoutWordsBesideAnother) {
  constexpr std::array<std::string_view, 2> kGold = {".", "the hay loft"};
  EXPECT_EQ(ScoreAnswer(".", kGold, /*allows_no_answer=*/false).exact_match, 1);
  EXPECT_EQ(ScoreAnswer(".", kGold, /*allows_no_answer=*/true).exact_match, 0);
  EXPECT_DOUBLE_EQ(ScoreAnswer("Hay", kGold, /*allows_no_answer=*/false).f1, 2.0 / 3);
}

}  // namespace
}  // namespace drover
