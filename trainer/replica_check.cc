#include "trainer/replica_check.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

// Returns the sum of the 64-bit words of `buffer`, modulo 2^64. ATen sums narrower integers only
// after widening them into a copy.
uint64_t SumOfWords(const at::Tensor& buffer) {
  const int64_t paired = buffer.numel() / 2 * 2;
  const at::Tensor words = buffer.narrow(0, 0, paired).view(at::kLong);
  const at::Tensor rest = buffer.narrow(0, paired, buffer.numel() - paired).view(at::kInt);
  return static_cast<uint64_t>(words.sum().add(rest.sum()).item<int64_t>());
}

}  // namespace

std::string ReplicaChecksum(std::span<const at::Tensor> buffers) {
  std::string checksum;
  for (const at::Tensor& buffer : buffers) {
    absl::StrAppend(&checksum, absl::Hex(SumOfWords(buffer), absl::kZeroPad16));
  }
  return checksum;
}

absl::Status JudgeReplica(std::span<const std::string> checksums, int rank, int64_t step) {
  std::map<std::string_view, int64_t> counts;
  for (const std::string& checksum : checksums) ++counts[checksum];
  const auto [commonest, count] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (2 * count > std::ssize(checksums)) {
    if (checksums[rank] == commonest) return absl::OkStatus();
    return NodeFault(
        "its weights or optimizer moments differ from those of %d other ranks, so step %d is not "
        "saved. Check that node's memory, and that its processor is of the same kind as theirs.",
        count, step);
  }
  if (rank > 0) return absl::OkStatus();
  const auto other = std::ranges::find_if(
      checksums, [&](const std::string& checksum) { return checksum != checksums[0]; });
  return Failure(
      "its weights or optimizer moments differ from rank %d's, so step %d is not saved. No "
      "majority of the ranks tells which is wrong. Check the memory of both, and that their "
      "processors are of one kind.",
      other - checksums.begin(), step);
}

absl::Status CompareReplicas(World& world, const std::string& own_checksum, int64_t step) {
  ASSIGN_OR_RETURN(const std::vector<std::string> checksums, world.AllGather(own_checksum));
  if (std::ranges::count(checksums, own_checksum) == world.size()) return absl::OkStatus();
  RETURN_IF_ERROR(JudgeReplica(checksums, world.rank(), step));
  // A rank with an error never enters this barrier, so it can only fail.
  return world.Barrier();
}

}  // namespace drover
