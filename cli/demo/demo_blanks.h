#pragma once

#include "dataloader/dataset.h"
#include "trainer/requests.pb.h"

namespace drover {

// A few short sentences, held out if there are any, each with one common word blanked.
absl::StatusOr<FillMaskRequest> ChooseBlanks(const Dataset& data);

}  // namespace drover
