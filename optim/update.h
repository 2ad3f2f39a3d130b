// The interface that the reference, CPU and GPU backends of the optimizer implement.
// optim/update_rule.h has the formulas.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "optim/parameters.h"
#include "optim/update_rule.h"

namespace drover {

// Adam's moving averages of the gradient and of its square: fp32, shaped as the flat weights.
struct Moments {
  at::Tensor first;
  at::Tensor second;
};

// One backend of the optimizer. Arguments and results are tensors on the parameters' device, so
// that the GPU backend never synchronizes with the host.
class Updater {
 public:
  virtual ~Updater() = default;

  // Returns the L2 norm of all gradients as an fp64 scalar, which is not finite if any gradient is
  // not.
  virtual at::Tensor GradientNorm() = 0;

  // Updates the master weights, the compute weights and the moments from the gradients times
  // `scale`, an fp32 scalar. Changes nothing if `scale` is NaN. It may overwrite the gradients. For
  // LAMB, it returns the trust ratios as fp32 [tensors]; otherwise the result is unspecified. For
  // Muon, it applies only the weight decay to a Muon matrix, and leaves the Nesterov momentum in
  // place of its gradient.
  virtual at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) = 0;

  // Subtracts the learning rate times what the gradient buffer holds from each Muon matrix, unless
  // `scale` is NaN.
  virtual void UpdateMuonMatrices(const UpdateRule& rule, const at::Tensor& scale) = 0;
};

// Each of these makes one backend, which its arguments must outlive. The reference runs on any
// device, and the GPU backend also runs in the CPU emulator.
std::unique_ptr<Updater> MakeReferenceUpdater(Parameters& parameters, const Moments& moments);
std::unique_ptr<Updater> MakeCpuUpdater(Parameters& parameters, const Moments& moments);
std::unique_ptr<Updater> MakeGpuUpdater(Parameters& parameters, const Moments& moments);

// Splits the tensors into chunks, in storage order. No chunk spans two tensors, and a frozen
// tensor has none.
inline std::vector<Chunk> SplitIntoChunks(const std::vector<TensorSpec>& specs) {
  std::vector<Chunk> chunks;
  for (int i = 0; i < std::ssize(specs); ++i) {
    const int64_t size = specs[i].frozen ? 0 : specs[i].size();
    for (int64_t done = 0; done < size; done += Chunk::kMaxSize) {
      chunks.push_back({.offset = specs[i].offset + done,
                        .size = static_cast<int>(std::min<int64_t>(Chunk::kMaxSize, size - done)),
                        .tensor = i,
                        .decayed = IsDecayed(specs[i]),
                        .is_muon_matrix = IsMuonMatrix(specs[i])});
    }
  }
  return chunks;
}

}  // namespace drover
