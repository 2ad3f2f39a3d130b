#include "device/cpu_emulator.h"

#include <numeric>
#include <set>
#include <vector>

#include "tests/support.h"

namespace drover::gpu {
namespace {

// Launches a kernel, and returns the global indices of its threads in the order in which they ran.
std::vector<int64_t> OrderOfALaunch(bool after_a_reduction) {
  std::vector<int64_t> order;
  EmulatedThreadBlock::Run({.blocks = 20, .threads = 64}, [&](const EmulatedThreadBlock& block) {
    if (after_a_reduction) block.Sum(FloatArray<1>{});
    order.push_back((block.index() * block.threads()) + block.thread());
  });
  return order;
}

TEST(EmulatorTest, EachLaunchRunsEveryThreadOnceInANewOrder) {
  std::vector<int64_t> all(size_t{20} * 64);
  std::iota(all.begin(), all.end(), 0);
  for (const bool after_a_reduction : {false, true}) {
    std::set<int64_t> first_blocks;
    std::set<int64_t> first_threads;
    for (int launch = 0; launch < 10; ++launch) {
      std::vector<int64_t> order = OrderOfALaunch(after_a_reduction);
      first_blocks.insert(order[0] / 64);
      first_threads.insert(order[0] % 64);
      std::ranges::sort(order);
      EXPECT_EQ(order, all);
    }
    EXPECT_GT(first_blocks.size(), 2U);
    EXPECT_GT(first_threads.size(), 2U);
  }
}

TEST(EmulatorTest, EveryThreadGetsEachReductionOfTheWholeBlock) {
  EmulatedThreadBlock::Run({.blocks = 2, .threads = 96}, [](const EmulatedThreadBlock& block) {
    const auto thread = static_cast<float>(block.thread());
    const FloatArray<2> sums = block.Sum(FloatArray<2>{{thread, 1}});
    const FloatArray<2> maxima = block.Max(FloatArray<2>{{thread, -1 - thread}});
    EXPECT_THAT(sums.values, testing::ElementsAre(96 * 95 / 2, 96));
    EXPECT_THAT(maxima.values, testing::ElementsAre(95, -1));
  });
}

TEST(EmulatorDeathTest, ThreadsThatDivergeAtAReductionAbort) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto kernel = [](const EmulatedThreadBlock& block) {
    if (block.thread() % 2 == 0) block.Sum(FloatArray<1>{});
  };
  EXPECT_DEATH(EmulatedThreadBlock::Run({.blocks = 1}, kernel), "diverged at a reduction");
}

}  // namespace
}  // namespace drover::gpu
