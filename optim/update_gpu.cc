// The host code of the optimizer's GPU backend, which launches the kernels of optim/update_gpu.h.
#include "optim/update_gpu.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "device/launch.h"
#include "optim/update.h"

namespace drover {
namespace {

// Returns the bytes of `values` as a tensor on `device`.
template <typename T>
at::Tensor CopyTo(at::Device device, std::vector<T> values) {
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(T));
  return at::from_blob(values.data(), {bytes}, at::kByte).clone().to(device);
}

// Returns the index of each tensor's first chunk, followed by the total number of chunks.
std::vector<int32_t> FirstChunks(const std::vector<TensorSpec>& specs) {
  std::vector<int32_t> firsts = {0};
  for (const TensorSpec& spec : specs) {
    const int64_t chunks = spec.frozen ? 0 : CeilDiv(spec.size(), Chunk::kMaxSize);
    firsts.push_back(firsts.back() + static_cast<int32_t>(chunks));
  }
  return firsts;
}

class GpuBackend final : public Updater {
 public:
  GpuBackend(Parameters& parameters, const Moments& moments)
      : parameters_(parameters),
        moments_(moments),
        device_(parameters.weights().device()),
        chunk_count_(FirstChunks(parameters.specs()).back()),
        chunks_(CopyTo(device_, SplitIntoChunks(parameters.specs()))),
        first_chunks_(CopyTo(device_, FirstChunks(parameters.specs()))) {}

  at::Tensor GradientNorm() override {
    const at::Tensor squares = at::empty({chunk_count_}, device_);
    LaunchBlocks(chunk_count_,
                 gpu::GradientSquaresKernel{chunks(), gpu::ViewOf(parameters_.gradients()),
                                            squares.data_ptr<float>()});
    return squares.sum(at::kDouble).sqrt();
  }

  at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) override {
    const at::Tensor squares = at::empty({chunk_count_, 2}, device_);
    const gpu::WeightBuffers buffers = weight_buffers();
    const gpu::Matrix gradients = gpu::ViewOf(parameters_.gradients());
    const auto* const factor = scale.const_data_ptr<float>();
    LaunchBlocks(chunk_count_,
                 gpu::DirectionKernel{chunks(), rule, factor, buffers, gradients,
                                      gpu::ViewOf(moments_.first), gpu::ViewOf(moments_.second),
                                      squares.data_ptr<float>()});
    if (!rule.use_trust_ratio) return {};

    at::Tensor ratios = at::empty({std::ssize(parameters_.specs())}, device_);
    LaunchBlocks(ratios.numel(),
                 gpu::TrustRatioKernel{static_cast<const int32_t*>(first_chunks_.const_data_ptr()),
                                       squares.const_data_ptr<float>(), ratios.data_ptr<float>()});
    LaunchBlocks(chunk_count_,
                 gpu::ApplyUpdateKernel{chunks(), rule.learning_rate, factor,
                                        ratios.const_data_ptr<float>(), gradients, buffers});
    return ratios;
  }

  void UpdateMuonMatrices(const UpdateRule& rule, const at::Tensor& scale) override {
    LaunchBlocks(chunk_count_,
                 gpu::ApplyUpdateKernel{chunks(), rule.learning_rate, scale.const_data_ptr<float>(),
                                        /*ratios=*/nullptr, gpu::ViewOf(parameters_.gradients()),
                                        weight_buffers()});
  }

 private:
  gpu::WeightBuffers weight_buffers() const {
    const gpu::Matrix weights = gpu::ViewOf(parameters_.weights());
    const gpu::Matrix compute_weights = gpu::ViewOf(parameters_.compute_weights());
    return {weights, compute_weights.data == weights.data ? gpu::Matrix() : compute_weights};
  }

  template <typename Kernel>
  void LaunchBlocks(int64_t blocks, const Kernel& kernel) const {
    gpu::Launch(device_, {.blocks = blocks, .threads = Kernel::kMaxThreads}, kernel);
  }

  const Chunk* chunks() const { return static_cast<const Chunk*>(chunks_.const_data_ptr()); }

  Parameters& parameters_;
  const Moments& moments_;
  at::Device device_;
  int64_t chunk_count_;
  at::Tensor chunks_;
  at::Tensor first_chunks_;
};

}  // namespace

std::unique_ptr<Updater> MakeGpuUpdater(Parameters& parameters, const Moments& moments) {
  return std::make_unique<GpuBackend>(parameters, moments);
}

}  // namespace drover
