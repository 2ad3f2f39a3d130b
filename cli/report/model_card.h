#pragma once

#include <string>

#include "artifacts/loading/stored_model.h"

namespace drover {

// An export's README.md: what the model is, its job, how that changed, and its latest held-out
// scores. It holds no more of a local path than the last part. `name` is what the user called the
// model.
std::string ModelCard(const StoredModel& model, const std::string& name);

}  // namespace drover
