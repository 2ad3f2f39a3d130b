// What torch.save writes for a state dict, such as pytorch_model.bin: a zip archive, or before
// PyTorch 1.6 a run of pickles.
#pragma once

#include "artifacts/stored_tensor.h"
#include "common/files.h"

namespace drover {

// Runs nothing that is in the file, and refuses one that holds more than tensors. Only tensors of
// floats have their bytes.
absl::StatusOr<StoredTensors> ReadTorchFile(const Path& path);

}  // namespace drover
