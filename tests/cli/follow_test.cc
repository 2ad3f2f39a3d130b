#include "cli/job/follow.h"

#include "tests/support.h"

namespace drover {
namespace {

TEST(StaleRunDetectorTest, ACoordinatorThatFreezesWhileStartingIsGivenUpOn) {
  RunStatus status;
  status.set_state(state::kStarting);
  StaleRunDetector stale_run(/*seconds=*/0.5);
  stale_run.IsStale(status);
  SleepFor(0.6);
  EXPECT_FALSE(stale_run.IsStale(status));  // No coordinator has started yet.
  status.set_pid(1);
  SleepFor(0.6);
  EXPECT_TRUE(stale_run.IsStale(status));
}

}  // namespace
}  // namespace drover
