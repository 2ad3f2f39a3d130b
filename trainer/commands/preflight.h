// What a worker proves before any time is spent on the model. Every rank must call each function.
#pragma once

#include <memory>
#include <string_view>

#include "cluster/collective/collective.h"
#include "device/device.h"
#include "trainer/coordinator_client.h"

namespace drover {

// Selects the job's device, and on a GPU checks the kernels at the job's own shapes. If this rank
// fails where all of another node's pass, the error is a NodeFault.
absl::StatusOr<Hardware> SetUpHardware(World& world, CoordinatorClient& link);

// Refuses a rank whose GPU an earlier rank has too. `gpu_id` is empty for a rank without one.
absl::Status CheckOwnGpu(World& world, std::string_view gpu_id);

// Refuses a rank whose `what` is not rank 0's.
absl::Status CheckSameAsRankZero(World& world, std::string_view what, std::string_view own,
                                 std::string_view remedy);

// Makes the job's collective, proves that it works, and tells the user what it found. After a hang
// it first probes pairs of ranks, and the rank at a broken link gets a NodeFault.
absl::StatusOr<std::unique_ptr<Collective>> ConnectRanks(World& world, CoordinatorClient& link,
                                                         const Hardware& hardware);

}  // namespace drover
