// Fuzzes the safetensors parser. If it accepts the header, every float tensor must lie within the
// file and be readable to its end.
#include "artifacts/checkpoint/safetensors.h"

#include "common/tensor_spec.h"
#include "tests/fuzz/input_file.h"

namespace drover {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path path = InputFile(data, size);
  const absl::StatusOr<MappedFile> file = MappedFile::Open(path);
  if (!file.ok()) return 0;
  for (const auto& [name, tensor] : ParseSafetensors(*file, path).value_or(StoredTensors())) {
    if (!tensor.is_float()) continue;
    CHECK(std::cmp_equal(ElementCount(tensor.shape) * tensor.float_bytes(), tensor.bytes.size()));
    CHECK(tensor.bytes.end() <= file->bytes().end());
    std::vector<float> values(ElementCount(tensor.shape));
    tensor.ReadFloats(0, values);
  }
  return 0;
}

}  // namespace drover
