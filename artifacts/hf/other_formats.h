// Recognises models that are stored in a form that Drover does not read, such as TensorFlow's.
#pragma once

#include "common/files.h"

namespace drover {

// Returns an error that names the form and says how to convert it, if `path` is such a model's
// folder or one of its files. Returns OK if there is no sign of one.
absl::Status RefuseOtherModelFormats(const Path& path);

}  // namespace drover
