#include "device/launch.h"

#ifdef DROVER_CUDA
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#endif

namespace drover::gpu {

Matrix ViewOf(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  const at::ScalarType type = tensor.scalar_type();
  TORCH_INTERNAL_ASSERT(tensor.dim() <= 2 && (tensor.stride(-1) == 1 || tensor.size(-1) == 1) &&
                        (type == at::kFloat || type == at::kBFloat16 || type == at::kHalf));
  return {.data = tensor.data_ptr(),
          .stride = tensor.dim() == 2 ? tensor.stride(0) : 0,
          .width = static_cast<int>(tensor.size(-1)),
          .element = type == at::kFloat      ? Matrix::Element::kFloat
                     : type == at::kBFloat16 ? Matrix::Element::kBf16
                                             : Matrix::Element::kFp16};
}

bool ArePacked(std::initializer_list<at::Tensor> tensors) {
  return std::ranges::all_of(tensors, [&](const at::Tensor& tensor) {
    const Matrix view = ViewOf(tensor);
    return !tensor.defined() ||
           (tensor.scalar_type() == tensors.begin()->scalar_type() && view.width % kPackSize == 0 &&
            view.IsPacked(0, 0) && view.IsPacked(1, 0));
  });
}

#ifdef DROVER_CUDA
void* CurrentStream(at::Device device) {
  return c10::cuda::getCurrentCUDAStream(device.index()).stream();
}

void CheckLaunch(int cuda_error) { C10_CUDA_CHECK(static_cast<cudaError_t>(cuda_error)); }
#endif

}  // namespace drover::gpu
