// Renames the tensors of a weight file to the names that Transformers gives them today.
#pragma once

#include "artifacts/checkpoint/stored_tensor.h"
#include "artifacts/families/family.h"
#include "common/status.h"

namespace drover {

// Returns `tensors` without the name parts that wrappers add, such as DataParallel's "module.", and
// with other spellings replaced, such as LayerNorm's "gamma". It is an error if two tensors get the
// same name.
absl::StatusOr<StoredTensors> WithStandardNames(const StoredTensors& tensors,
                                                const HfFormat& format);

}  // namespace drover
