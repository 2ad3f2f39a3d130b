// Tests the checksum of a rank's weights, and which rank is blamed when checksums differ.
#include "trainer/replica_check.h"

#include <ATen/ops/linspace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

namespace drover {
namespace {

TEST(ReplicaCheckTest, EveryBitOfEveryBufferCounts) {
  const std::array buffers = {at::linspace(-3, 3, 7), at::linspace(0, 1, 4)};
  const std::string intact = ReplicaChecksum(buffers);
  for (const at::Tensor& buffer : buffers) {
    auto* bytes = static_cast<unsigned char*>(buffer.data_ptr());
    for (size_t bit = 0; bit < 8 * buffer.nbytes(); ++bit) {
      bytes[bit / 8] ^= 1U << (bit % 8);
      EXPECT_NE(ReplicaChecksum(buffers), intact) << "bit " << bit;
      bytes[bit / 8] ^= 1U << (bit % 8);
    }
  }
  EXPECT_EQ(ReplicaChecksum(buffers), intact);
}

TEST(ReplicaCheckTest, TheMinorityIsBlamedEvenIfItHasRankZero) {
  const std::vector<std::string> checksums = {"bad", "good", "good", "worse", "good"};
  for (int rank = 0; rank < std::ssize(checksums); ++rank) {
    const absl::Status verdict = JudgeReplica(checksums, rank, 9);
    EXPECT_TRUE(checksums[rank] == "good" ? verdict.ok() : IsNodeFault(verdict)) << rank;
  }
}

TEST(ReplicaCheckTest, WithoutAMajorityOnlyRankZeroReportsAndNoNodeIsBlamed) {
  const std::vector<std::string> checksums = {"a", "a", "b", "b"};
  const absl::Status verdict = JudgeReplica(checksums, 0, 9);
  EXPECT_TRUE(IsFailure(verdict));
  EXPECT_THAT(verdict.message(), testing::HasSubstr("from rank 2's, so step 9 is not saved"));
  for (int rank = 1; rank < 4; ++rank) EXPECT_TRUE(JudgeReplica(checksums, rank, 9).ok());
}

}  // namespace
}  // namespace drover
