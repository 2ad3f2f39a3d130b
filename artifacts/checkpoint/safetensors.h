// The safetensors file format: an 8-byte header length, a JSON header, then the tensors' bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/files.h"

namespace drover {

// Returns DataLoss, naming `path`, unless every tensor lies inside `file` and fits its shape.
absl::StatusOr<StoredTensors> ParseSafetensors(MappedFile file, const Path& path);

struct NamedShape {
  std::string name;
  std::vector<int64_t> shape;
};

// Writes the header for fp32 `tensors`. The caller then writes their elements, in that order.
absl::StatusOr<FileWriter> StartSafetensors(const Path& path,
                                            const std::vector<NamedShape>& tensors);

}  // namespace drover
