// The checks that a worker runs before it loads the model. The functions use collectives, so every
// rank must call each of them, in the same order.
#pragma once

#include <memory>
#include <string_view>

#include "cluster/collective/collective.h"
#include "device/device.h"
#include "trainer/coordinator_client.h"

namespace drover {

// Selects the job's device, and on a GPU compares the kernels with their references at the job's
// own shapes. If this rank fails while all ranks of some other node pass, the error is a NodeFault.
// A GPU worker is then bound to the cores beside its GPU, and reports the GPU's readings.
absl::StatusOr<Hardware> SetUpHardware(World& world, CoordinatorClient& client);

// Returns an error if a lower rank uses the same GPU as this one. `gpu_id` is empty on a CPU.
absl::Status CheckOwnGpu(World& world, std::string_view gpu_id);

// Returns an error if this rank's value `own` differs from rank 0's. `what` names the value in the
// message, and `remedy` ends the message.
absl::Status CheckSameAsRankZero(World& world, std::string_view what, std::string_view own,
                                 std::string_view remedy);

// Creates the job's collective, tests it with a few all-reduces, and reports the bandwidth and
// transport to the user. If the last attempt hung, it first probes pairs of ranks, and the rank
// that is blamed for a broken link gets a NodeFault.
absl::StatusOr<std::unique_ptr<Collective>> ConnectRanks(World& world, CoordinatorClient& client,
                                                         const Hardware& hardware);

}  // namespace drover
