// The worker's side of `drover doctor`.
#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// Runs one rank's checks of its device, kernels and network, and prints the results as Findings
// lines. The `drover` process collects the lines and decides what passed.
absl::Status RunDoctor(const DoctorRequest& request);

}  // namespace drover
