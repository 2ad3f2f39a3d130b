// The settings that every kernel takes to choose its device, precision and backend.
#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

// Says where and how kernels run. Every kernel has a reference backend, written in plain ATen calls
// that run on any device, and may have faster CPU and GPU backends. Unless its declaration says
// otherwise, a kernel takes contiguous [rows, width] tensors in fp32, bf16 or fp16, does its
// arithmetic in fp32, and writes into tensors that the caller has allocated.
struct Compute {
  at::Device device = at::kCPU;
  // The compute dtype: that of activations, and of the copy of the weights that GEMMs read.
  at::ScalarType dtype = at::kFloat;
  // Selects the reference backend of every kernel.
  bool reference = false;
  // Selects the GPU backend on the CPU, where device/cpu_emulator.h runs it slowly.
  bool emulate_gpu = false;
  // For tests: CPU GEMMs use the tile shape and bf16 arithmetic of AVX-512, on any processor.
  bool emulate_avx512 = false;
  bool has_flash = false;  // Whether the GPU is new enough for flash attention.
  // The number of SMs on the GPU. An emulated GPU has as many as an H100.
  int multiprocessors = 132;

  // Exactly one of fast_cpu(), fast_gpu() and `reference` is true.
  bool fast_cpu() const { return !reference && !fast_gpu(); }
  bool fast_gpu() const { return !reference && (device.is_cuda() || emulate_gpu); }
};

}  // namespace drover
