// The worker's side of `drover fill-mask`.
#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// Loads the model, and prints its top predictions for each [MASK] in each text of `request`.
absl::Status RunFillMask(const FillMaskRequest& request);

}  // namespace drover
