#include "cluster/collective/communicator.h"

#include <optional>

#include "common/clock.h"
#include "tests/cluster/nccl_stand_in.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::HasSubstr;

class CommunicatorTest : public testing::Test {
 protected:
  CommunicatorTest() { nccl_stand_in = &nccl_; }

  absl::Status Join(double seconds, double teardown_seconds = 60,
                    const Communicator::Options& options = {}) {
    return communicator_.emplace(Communicator::Deadlines{seconds, teardown_seconds})
        .Join(OrDie(Communicator::NewId()), 0, 2, options);
  }

  absl::Status Enqueue() { return communicator_->Enqueue(nullptr, 1, ncclFloat32, nullptr); }

  NcclStandIn nccl_;
  std::optional<Communicator> communicator_;
};

TEST_F(CommunicatorTest, WaitsForSlowCallsAndShutsDownCleanly) {
  nccl_.polls_to_settle = 200;
  ASSERT_OK(Join(60));
  ASSERT_OK(Enqueue());
  ASSERT_OK(Enqueue());
  int polls = 0;
  ASSERT_OK(communicator_->Wait([&] { return ++polls == 5; }));
  ASSERT_OK(communicator_->Close());
  communicator_.reset();
  EXPECT_EQ(polls, 5);
  EXPECT_THAT(nccl_.calls,
              testing::ElementsAre("init", "allreduce", "allreduce", "finalize", "destroy"));
  EXPECT_EQ(nccl_.broken_contracts, 0);
  EXPECT_EQ(nccl_.aborts, 0);
  EXPECT_EQ(nccl_.config.blocking, 0);
  EXPECT_EQ(nccl_.config.maxCTAs, NCCL_CONFIG_UNDEF_INT);
}

TEST_F(CommunicatorTest, AStartThatNeverEndsMissesItsDeadlineAndIsAborted) {
  nccl_.polls_to_settle = -1;
  EXPECT_THAT(Join(0.05).message(), HasSubstr("starting NCCL did not finish in 0.05 seconds"));
  communicator_.reset();
  EXPECT_EQ(nccl_.aborts, 1);
}

TEST_F(CommunicatorTest, AnAsynchronousErrorEndsTheWaitEvenIfTheStreamHasEndedToo) {
  for (const bool stream_ends : {false, true}) {
    nccl_.asynchronous_error = ncclSuccess;
    ASSERT_OK(Join(3600));
    ASSERT_OK(Enqueue());
    int polls = 0;
    const absl::Status waited = communicator_->Wait([&] {
      if (++polls == 3) nccl_.asynchronous_error = ncclRemoteError;
      return stream_ends && polls >= 3;
    });
    EXPECT_THAT(waited.message(), HasSubstr("remote process exited. Connection closed by n7."));
  }
  communicator_.reset();
  EXPECT_EQ(nccl_.aborts, 2);
}

TEST_F(CommunicatorTest, APeerThatDiesWithoutAnErrorMissesTheDeadline) {
  ASSERT_OK(Join(0.5));
  ASSERT_OK(Enqueue());
  EXPECT_TRUE(absl::IsDeadlineExceeded(communicator_->Wait([] { return false; })));
}

TEST_F(CommunicatorTest, AnAbortThatHangsIsAbandoned) {
  nccl_.abort_hangs = true;
  ASSERT_OK(Join(60, /*teardown_seconds=*/0.05));
  communicator_.reset();  // Waiting for the hung abort would exceed the test's time limit.
  for (const Stopwatch waited; nccl_.aborts == 0 && waited.seconds() < 30;) SleepFor(0.01);
  EXPECT_EQ(nccl_.aborts, 1);
}

TEST_F(CommunicatorTest, AShutdownThatHangsIsAbandoned) {
  nccl_.destroy_hangs = true;
  ASSERT_OK(Join(3600, /*teardown_seconds=*/0.05));
  EXPECT_THAT(communicator_->Close().message(),
              HasSubstr("NCCL down did not finish in 0.05 seconds"));
  communicator_.reset();
  for (const Stopwatch waited; nccl_.destroys == 0 && waited.seconds() < 30;) SleepFor(0.01);
  EXPECT_EQ(nccl_.destroys, 1);
  EXPECT_EQ(nccl_.aborts, 0);
}

TEST_F(CommunicatorTest, PassesBlockingAndMaxCtasToNccl) {
  ASSERT_OK(Join(0.05, 60, {.blocking = true, .max_ctas = 8}));
  EXPECT_EQ(nccl_.config.blocking, 1);
  EXPECT_EQ(nccl_.config.maxCTAs, 8);
  ASSERT_OK(Enqueue());
  EXPECT_TRUE(absl::IsDeadlineExceeded(communicator_->Wait([] { return false; })));
}

}  // namespace
}  // namespace drover
