#include "common/random.h"

#include <array>
#include <set>

#include "gtest/gtest.h"

namespace drover {
namespace {

TEST(PermuteTest, VisitsEveryIndexOnce) {
  for (const int64_t size : {1, 2, 3, 4, 5, 16, 17, 255, 1000, 4097}) {
    std::set<int64_t> seen;
    for (int64_t i = 0; i < size; ++i) seen.insert(Permute(i, size, Key(size)));
    EXPECT_EQ(std::ssize(seen), size);
    EXPECT_EQ(*seen.begin(), 0);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(PermuteTest, MapsAnIndexUniformlyOverKeys) {
  std::array<int, 10> tenths{};
  for (int key = 0; key < 10'000; ++key) ++tenths[Permute(7, 1000, key) / 100];
  for (const int count : tenths) EXPECT_NEAR(count, 1000, 120);
}

// Resuming a stored run depends on Mix64 never changing. The constant is SplitMix64's published
// first output for seed 0.
TEST(RandomTest, NeverChanges) { EXPECT_EQ(Mix64(0), 0xe220a8397b1dcdafU); }

}  // namespace
}  // namespace drover
