#include "optim/update_gpu.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "device/launch.h"
#include "optim/update.h"

namespace drover {
namespace {

template <typename T>
at::Tensor CopyTo(at::Device device, std::vector<T> values) {
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(T));
  return at::from_blob(values.data(), {bytes}, at::kByte).clone().to(device);
}

std::vector<int32_t> FirstChunks(const std::vector<TensorSpec>& specs) {
  std::vector<int32_t> firsts = {0};
  for (const TensorSpec& spec : specs) {
    firsts.push_back(firsts.back() + static_cast<int32_t>(CeilDiv(spec.size(), Chunk::kLargest)));
  }
  return firsts;
}

class OnGpu final : public Updater {
 public:
  OnGpu(Parameters& parameters, const Moments& moments)
      : parameters_(parameters),
        moments_(moments),
        device_(parameters.weights().device()),
        count_(FirstChunks(parameters.specs()).back()),
        chunks_(CopyTo(device_, CutIntoChunks(parameters.specs()))),
        first_chunks_(CopyTo(device_, FirstChunks(parameters.specs()))) {}

  at::Tensor GradientNorm() override {
    const at::Tensor squares = at::empty({count_}, device_);
    Start(count_, GradientSquaresKernel{chunks(), ViewOf(parameters_.gradients()),
                                        squares.data_ptr<float>()});
    return squares.sum(at::kDouble).sqrt();
  }

  at::Tensor Update(const UpdateRule& rule, const at::Tensor& scale) override {
    const at::Tensor squares = at::empty({count_, 2}, device_);
    const Matrix weights = ViewOf(parameters_.weights());
    const Matrix rounded = ViewOf(parameters_.rounded());
    const WeightBuffers buffers{weights, rounded.data == weights.data ? Matrix() : rounded};
    const Matrix gradients = ViewOf(parameters_.gradients());
    const auto* const factor = scale.const_data_ptr<float>();
    Start(count_,
          DirectionKernel{chunks(), rule, factor, buffers, gradients, ViewOf(moments_.first),
                          ViewOf(moments_.second), squares.data_ptr<float>()});
    if (!rule.layerwise) return {};

    at::Tensor ratios = at::empty({std::ssize(parameters_.specs())}, device_);
    Start(ratios.numel(),
          TrustRatioKernel{static_cast<const int32_t*>(first_chunks_.const_data_ptr()),
                           squares.const_data_ptr<float>(), ratios.data_ptr<float>()});
    Start(count_, DescendKernel{chunks(), rule.learning_rate, factor,
                                ratios.const_data_ptr<float>(), gradients, buffers});
    return ratios;
  }

 private:
  template <typename Kernel>
  void Start(int64_t blocks, const Kernel& kernel) const {
    Launch(device_, {.blocks = blocks, .threads = Kernel::kMaxThreads}, kernel);
  }

  const Chunk* chunks() const { return static_cast<const Chunk*>(chunks_.const_data_ptr()); }

  Parameters& parameters_;
  const Moments& moments_;
  at::Device device_;
  int64_t count_;
  at::Tensor chunks_;
  at::Tensor first_chunks_;
};

}  // namespace

std::unique_ptr<Updater> GpuUpdater(Parameters& parameters, const Moments& moments) {
  return std::make_unique<OnGpu>(parameters, moments);
}

}  // namespace drover
