// What torch.save writes for a state dict, such as pytorch_model.bin: a zip archive, or before
// PyTorch 1.6 a run of pickles.
#pragma once

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/files.h"

namespace drover {

// Runs nothing that is in the file, and refuses one that holds more than tensors. The bytes of a
// tensor mean something only if it is_float.
absl::StatusOr<StoredTensors> ReadTorchFile(const Path& path);

}  // namespace drover
