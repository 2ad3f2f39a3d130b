#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

// Where and how kernels run. Each has a reference, written in plain ATen calls that run on any
// device, and may have faster forms for the CPU or a GPU. Kernels take contiguous [rows, width]
// tensors in fp32, bf16 or fp16, do their arithmetic in fp32, and write into the caller's tensors.
struct Compute {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;  // Of activations, and of the weights in products.
  bool reference = false;
  bool emulate_gpu = false;     // The CPU runs the GPU's code, slowly.
  bool emulate_avx512 = false;  // It multiplies as with AVX-512 and bf16, for tests.
  bool has_flash = false;       // The GPU is new enough for flash attention.
  int multiprocessors = 132;    // The GPU's SMs. An emulated one has as many as an H100.

  bool fast_cpu() const { return !reference && !fast_gpu(); }
  bool fast_gpu() const { return !reference && (device.is_cuda() || emulate_gpu); }
};

}  // namespace drover
