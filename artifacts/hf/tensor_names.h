// What Transformers calls each of our tensors.
#pragma once

#include <string>
#include <vector>

#include "common/job/job.pb.h"
#include "common/tensor_spec.h"

namespace drover {

struct HfTensor {
  std::string hf_name;
  TensorSpec tensor;
};

// Whether Transformers can hold the model's sharing. If not, every layer gets its own copy of the
// shared weights, which gives the same outputs.
bool HfKeepsSharing(const ModelConfig& model);

// Every tensor of the Transformers model, without tied aliases.
std::vector<HfTensor> HfTensors(const ModelConfig& model);

// The second name of one of our tensors that Transformers ties, or "".
std::string HfAlias(const std::string& name, Family family);

}  // namespace drover
