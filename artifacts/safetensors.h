// The safetensors file format: an 8-byte header length, a JSON header, then the tensors' bytes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/files.h"

namespace drover {

// A tensor inside a SafetensorsFile, valid as long as that is.
struct StoredTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::string_view bytes;

  // Whether ReadFloats can read it: F32, F16 or BF16.
  bool is_float() const;

  // Fills `values` from element `first` on.
  void ReadFloats(int64_t first, std::span<float> values) const;
};

class SafetensorsFile {
 public:
  // Returns DataLoss, naming `path`, unless every tensor lies inside `file` and fits its shape.
  static absl::StatusOr<SafetensorsFile> Parse(MappedFile file, const Path& path);

  // Null if there is no such tensor.
  const StoredTensor* Find(const std::string& name) const;

 private:
  MappedFile file_;
  std::map<std::string, StoredTensor> tensors_;
};

struct TensorToWrite {
  std::string name;
  std::vector<int64_t> shape;
  std::span<const float> values;
};

absl::StatusOr<FileDigest> WriteSafetensors(const Path& path,
                                            const std::vector<TensorToWrite>& tensors);

}  // namespace drover
