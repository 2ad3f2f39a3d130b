#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// `drover fill-mask`: prints the model's best guesses for each [MASK] of each text.
absl::Status RunFillMask(const FillMaskRequest& request);

}  // namespace drover
