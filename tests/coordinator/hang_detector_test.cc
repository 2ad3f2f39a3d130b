#include "coordinator/health/hang_detector.h"

#include "tests/support.h"

namespace drover {
namespace {

using testing::HasSubstr;

class HangDetectorTest : public testing::Test {
 protected:
  // Sets up two hosts with two ranks each, all waiting for their 41st all-reduce to finish.
  HangDetectorTest() : workers_(4) {
    for (int rank = 0; rank < 4; ++rank) {
      workers_[rank] = {
          .joined = true, .host = absl::StrCat("n", rank / 2), .stalled_seconds = 1e6};
      heartbeat(rank).set_step(7);
      heartbeat(rank).set_category(TIME_CATEGORY_PEERS);
      SetCounts(rank, 44, 44, 40);
    }
  }

  Heartbeat& heartbeat(int rank) { return workers_[rank].heartbeat; }

  void SetCounts(int rank, int started, int queued, int finished) {
    heartbeat(rank).set_all_reduces_started(started);
    heartbeat(rank).set_all_reduces_queued(queued);
    heartbeat(rank).set_all_reduces_finished(finished);
  }

  // Simulates a check each second, calling `each_second` before it. Returns the second at which a
  // hang is detected, or 0 if an hour passes without one.
  int SecondsToHang(const std::function<void()>& each_second = [] {}) {
    for (int second = 0; second < 3600; ++second) {
      each_second();
      result_ = detector_.Check(workers_, 1);
      if (result_.hung) return second;
    }
    return 0;
  }

  const TimeoutConfig timeouts_;
  HangDetector detector_{timeouts_};
  std::vector<WorkerState> workers_;
  AttemptResult result_;
};

TEST_F(HangDetectorTest, TheLimitIsFiveTypicalSteps) {
  for (const double seconds : {900, 30, 31, 29, 30}) detector_.OnStep(seconds);
  EXPECT_EQ(SecondsToHang(), 151);
  EXPECT_THAT(result_.status.message(), HasSubstr("150 seconds (5 typical steps)"));
  EXPECT_THAT(result_.status.message(), HasSubstr("queued 44 all-reduces and finished 40"));
  EXPECT_EQ(result_.failed_rank, std::nullopt);
}

TEST_F(HangDetectorTest, TheLimitIsAtLeastHangSeconds) {
  detector_.OnStep(0.1);
  EXPECT_EQ(SecondsToHang(), 61);
}

TEST_F(HangDetectorTest, BeforeTheFirstStepTheLimitIsStallSeconds) {
  EXPECT_EQ(SecondsToHang(), 601);
}

TEST_F(HangDetectorTest, ABusyOrSilentRankIsNotAHang) {
  detector_.OnStep(1);
  for (const TimeCategory category :
       {TIME_CATEGORY_SAVING, TIME_CATEGORY_EVALUATION, TIME_CATEGORY_DATA, TIME_CATEGORY_COMPUTE,
        TIME_CATEGORY_OPTIMIZER}) {
    heartbeat(0).set_category(category);
    EXPECT_EQ(SecondsToHang(), 0) << category;
  }
  heartbeat(0).set_category(TIME_CATEGORY_PEERS);
  workers_[3].silent_seconds = 5;
  EXPECT_EQ(SecondsToHang(), 0);
}

TEST_F(HangDetectorTest, SlowAllReducesAreNotAHang) {
  detector_.OnStep(1);
  int second = 0;
  EXPECT_EQ(SecondsToHang([&] { heartbeat(1).set_all_reduces_finished(++second / 50); }), 0);
}

TEST_F(HangDetectorTest, RanksThatGoFromOneWaitToTheNextAreNotAHang) {
  detector_.OnStep(1);
  int second = 0;
  EXPECT_EQ(SecondsToHang([&] { workers_[1].stalled_seconds = ++second % 50; }), 0);
}

TEST_F(HangDetectorTest, ARankThatIsStuckInsideMpiOrNcclIsBlamed) {
  heartbeat(2).set_category(TIME_CATEGORY_COMPUTE);
  SetCounts(2, 41, 40, 40);
  ASSERT_GT(SecondsToHang(), 0);
  EXPECT_EQ(result_.failed_rank, 2);
  EXPECT_THAT(result_.status.message(),
              HasSubstr("at step 7 has queued 40 all-reduces, and others 44"));
}

TEST_F(HangDetectorTest, RanksThatFinishLessAreBlamedOnlyIfTheyShareAHost) {
  for (const int rank : {2, 3}) SetCounts(rank, 44, 44, 39);
  ASSERT_GT(SecondsToHang(), 0);
  EXPECT_EQ(result_.failed_rank, 2);
  SetCounts(1, 44, 44, 39);
  ASSERT_GT(SecondsToHang(), 0);
  EXPECT_EQ(result_.failed_rank, std::nullopt);
  EXPECT_THAT(result_.status.message(), HasSubstr("(one of 3 such ranks) has finished 39"));
}

}  // namespace
}  // namespace drover
