// Fuzzes the reader of torch.save files. If it accepts the input, every float tensor in the file
// must be readable to its end.
#include <vector>

#include "artifacts/hf/torch_file.h"
#include "common/tensor_spec.h"
#include "tests/fuzz/input_file.h"

namespace drover {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const StoredTensors tensors = ReadTorchFile(InputFile(data, size)).value_or(StoredTensors());
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.is_float()) continue;
    CHECK(std::cmp_equal(ElementCount(tensor.shape) * tensor.float_bytes(), tensor.bytes.size()));
    std::vector<float> values(ElementCount(tensor.shape));
    tensor.ReadFloats(0, values);
  }
  return 0;
}

}  // namespace drover
