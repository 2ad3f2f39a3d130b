// Tests the goodput in status.json, and the file's size in a run with many workers.
#include "common/manifest_io.h"
#include "coordinator/reporting/time_breakdown.h"
#include "coordinator/run/worker_list.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support.h"

namespace drover {
namespace {

RunStatus StatusWithWorkers(int count) {
  RunStatus status;
  status.set_attempt(1);
  for (int rank = 0; rank < count; ++rank) {
    WorkerStatus& worker = *status.add_workers();
    worker.set_rank(rank);
    worker.set_host("node-1234");
    worker.set_silent_seconds(0.5);
  }
  return status;
}

TEST(WorkerListTest, ALargeRunsStatusStaysSmallAndItsSilentWorkersAreCurrent) {
  const RunDir run(ScratchFolder());
  WorkerListWriter writer;
  RunStatus earlier = StatusWithWorkers(16'384);
  earlier.mutable_workers(7)->set_silent_seconds(30);
  writer.Abridge(run, earlier);

  RunStatus status = StatusWithWorkers(16'384);
  status.mutable_workers(9000)->set_silent_seconds(40);
  writer.Abridge(run, status);
  EXPECT_LT(ToJson(status, /*with_zeros=*/true).size(), 16'000U);
  const RunStatus whole = WithAllWorkers(run, status);
  ASSERT_EQ(whole.workers_size(), 16'384);
  EXPECT_EQ(whole.workers(9000).silent_seconds(), 40);
  EXPECT_EQ(whole.workers(7).silent_seconds(), 0.5);

  status.set_attempt(2);  // The list of an earlier attempt is not used.
  EXPECT_EQ(WithAllWorkers(run, status).workers_size(), status.workers_size());
}

TEST(WorkerListTest, ASmallRunHasNoSecondFile) {
  const RunDir run(ScratchFolder());
  RunStatus status = StatusWithWorkers(128);
  WorkerListWriter().Abridge(run, status);
  EXPECT_EQ(status.workers_size(), 128);
  EXPECT_FALSE(Exists(run.workers()));
}

TEST(GoodputTest, CountsKeptStepsFromTheFirstStepOnAcrossCoordinators) {
  const RunDir run(ScratchFolder());
  FakeClock clock;
  RunStatus status;
  const auto train = [&](TimeBreakdown& times, double compute, double saving) {
    clock.Sleep(compute + saving);
    google::protobuf::RepeatedField<double> seconds;
    seconds.Resize(TimeCategory_ARRAYSIZE, 0);
    seconds[TIME_CATEGORY_COMPUTE] = compute;
    seconds[TIME_CATEGORY_SAVING] = saving;
    times.Observe(seconds);
    times.CopyTo(status);
  };
  TimeBreakdown first(status, "a", Stopwatch(clock));
  clock.Sleep(100);
  train(first, 18, 2);
  EXPECT_DOUBLE_EQ(status.goodput(), 0.9);

  // The next coordinator takes 10 seconds to start, and finds no checkpoint.
  TimeBreakdown second(status, "b", Stopwatch(clock));
  second.StartAttempt(run, 0);
  clock.Sleep(10);
  train(second, 70, 0);
  EXPECT_DOUBLE_EQ(status.goodput(), 0.7);
}

}  // namespace
}  // namespace drover
