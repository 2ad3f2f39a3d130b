#include "common/cpu_affinity.h"

#include <future>
#include <numeric>

#include "tests/support.h"

namespace drover {
namespace {

std::vector<int> CoreRange(int first, int count) {
  std::vector<int> cores(count);
  std::iota(cores.begin(), cores.end(), first);
  return cores;
}

TEST(CpuAffinityTest, ChoosesTheAllowedCoresBesideTheGpu) {
  const CoreDemand node{.allowed = CoreRange(0, 64), .workers = 8, .nearby_workers = 4};
  EXPECT_EQ(ChooseNearbyCores("32-63,96-127\n", node), CoreRange(32, 32));
  EXPECT_THAT(ChooseNearbyCores("0,2,4-5,9\n", {.allowed = CoreRange(0, 8), .workers = 2}),
              testing::ElementsAre(0, 2, 4, 5));
  // A worker with less than four cores to itself needs only its share.
  EXPECT_EQ(ChooseNearbyCores("0-1\n", {.allowed = CoreRange(0, 4), .workers = 2}),
            CoreRange(0, 2));
}

TEST(CpuAffinityTest, ChoosesNoneIfTheNearbyWorkersWouldBeCrowded) {
  const CoreDemand job{.allowed = CoreRange(28, 16), .workers = 4, .nearby_workers = 4};
  EXPECT_THAT(ChooseNearbyCores("0-31\n", job), testing::IsEmpty());
  EXPECT_THAT(ChooseNearbyCores("64-95\n", job), testing::IsEmpty());
  EXPECT_THAT(ChooseNearbyCores("", job), testing::IsEmpty());
}

TEST(CpuAffinityTest, BindsThreadsThatAreAlreadyRunning) {
  const std::vector<int> before = AllowedCores();
  std::promise<void> bound;
  auto of_other_thread = std::async(std::launch::async, [&] {
    bound.get_future().wait();
    return AllowedCores();
  });
  BindToCores({before.back()});
  bound.set_value();
  EXPECT_THAT(of_other_thread.get(), testing::ElementsAre(before.back()));
  BindToCores(before);
  BindToCores({});
  EXPECT_EQ(AllowedCores(), before);
}

}  // namespace
}  // namespace drover
