#include "cli/job/follow.h"

#include "tests/support.h"

namespace drover {
namespace {

TEST(DesertionTest, ACoordinatorThatFreezesWhileStartingIsGivenUpOn) {
  RunStatus status;
  status.set_state(state::kStarting);
  Desertion desertion(/*seconds=*/0.5);
  desertion.IsShownBy(status);
  SleepFor(0.6);
  EXPECT_FALSE(desertion.IsShownBy(status));  // Slurm has yet to start one.
  status.set_pid(1);
  SleepFor(0.6);
  EXPECT_TRUE(desertion.IsShownBy(status));
}

}  // namespace
}  // namespace drover
