// The forms of an optimizer update. update_rule.h has the formulas.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "optim/parameters.h"
#include "optim/update_rule.h"

namespace drover {

struct Moments {
  at::Tensor first;
  at::Tensor second;
};

// Arguments and results are on the parameters' device, so that a GPU's form never waits for it.
class Updater {
 public:
  virtual ~Updater() = default;

  // In fp64. Not finite if any gradient is not.
  virtual at::Tensor GradientNorm() = 0;

  // Updates the weights, their rounded copy and the moments, unless the fp32 `scale` is NaN. It may
  // overwrite the gradients. Under LAMB, it returns r for each tensor.
  virtual at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) = 0;
};

// The arguments must outlive the result. The reference runs on any device, and tests run the GPU's
// form on a CPU too.
std::unique_ptr<Updater> ReferenceUpdater(Parameters& parameters, const Moments& moments);
std::unique_ptr<Updater> CpuUpdater(Parameters& parameters, const Moments& moments);
std::unique_ptr<Updater> GpuUpdater(Parameters& parameters, const Moments& moments);

// In the order of storage. No chunk spans two tensors.
inline std::vector<Chunk> CutIntoChunks(const std::vector<TensorSpec>& specs) {
  std::vector<Chunk> chunks;
  for (int i = 0; i < std::ssize(specs); ++i) {
    const int64_t size = specs[i].size();
    for (int64_t done = 0; done < size; done += Chunk::kLargest) {
      chunks.push_back({.offset = specs[i].offset + done,
                        .size = static_cast<int>(std::min<int64_t>(Chunk::kLargest, size - done)),
                        .tensor = i,
                        .decayed = IsDecayed(specs[i])});
    }
  }
  return chunks;
}

}  // namespace drover
