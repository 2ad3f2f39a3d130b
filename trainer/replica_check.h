// Checks that all ranks still hold the same weights and optimizer moments. In data-parallel
// training they always should, so a difference means that memory, a processor or a link is faulty.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <string>

#include "cluster/collective/world.h"

namespace drover {

// Returns a checksum of the flat fp32 `buffers`, which changes if any one bit does. It is computed
// on the buffers' device, without copying them.
std::string ReplicaChecksum(std::span<const at::Tensor> buffers);

// Returns the error that `rank` should report, given every rank's checksum after `step`. A rank
// that differs from the majority gets a NodeFault. If there is no majority, rank 0 gets a Failure,
// which blames no node. All other ranks get OK.
absl::Status JudgeReplica(std::span<const std::string> checksums, int rank, int64_t step);

// Compares the ranks' checksums, and returns OK only if they are all equal. Every rank must call
// it. If they differ, the ranks without an error of their own block until the workers are ended, so
// that the coordinator hears only of the cause.
absl::Status CompareReplicas(World& world, const std::string& own_checksum, int64_t step);

}  // namespace drover
