// Each kernel in this folder has a reference, written in plain ATen calls that run on any device,
// and may have faster forms for the CPU or a GPU. Kernels take contiguous [rows, width] tensors in
// fp32 or bf16, do their arithmetic in fp32, and write into tensors that the caller provides.
#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

// Where and how kernels run.
struct Compute {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;  // Of activations, and of the weights in products.
  bool reference = false;

  bool fast_cpu() const { return !reference && device.is_cpu(); }
  bool fast_cuda() const { return !reference && device.is_cuda(); }
};

}  // namespace drover
