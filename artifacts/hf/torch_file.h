// Reads a state dict that torch.save wrote, such as pytorch_model.bin. The file is a zip archive,
// or before PyTorch 1.6 a sequence of pickles.
#pragma once

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/files.h"

namespace drover {

// Returns the file's tensors by name. It executes no code from the file, and refuses a file that
// holds anything but tensors. A tensor's `bytes` are valid only if it is_float().
absl::StatusOr<StoredTensors> ReadTorchFile(const Path& path);

}  // namespace drover
