#include "cli/job/follow.h"

#include "tests/support.h"

namespace drover {
namespace {

TEST(StaleRunDetectorTest, ACoordinatorThatFreezesWhileStartingIsGivenUpOn) {
  RunStatus status;
  status.set_state(state::kStarting);
  StaleRunDetector stale_run(/*seconds=*/0.5);
  stale_run.IsShownBy(status);
  SleepFor(0.6);
  EXPECT_FALSE(stale_run.IsShownBy(status));  // Slurm has yet to start one.
  status.set_pid(1);
  SleepFor(0.6);
  EXPECT_TRUE(stale_run.IsShownBy(status));
}

}  // namespace
}  // namespace drover
