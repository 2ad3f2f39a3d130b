#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// One rank of `drover doctor`. It prints its Findings, and leaves judging them to `drover`.
absl::Status RunDoctor(const DoctorRequest& request);

}  // namespace drover
