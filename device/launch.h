// Starts the kernels of grid.h on LibTorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <initializer_list>

#include "device/cpu_emulator.h"
#include "device/matrix.h"

namespace drover {

// `tensor` is undefined, or one row, or rows that are each contiguous.
Matrix ViewOf(const at::Tensor& tensor);

// Whether those of `tensors` that are defined have one element type, and rows of aligned packs.
bool ArePacked(std::initializer_list<at::Tensor> tensors);

// Calls function.operator()<M>(), where M is the PackedMatrix of `type`.
template <typename Function>
void WithPackedType(at::ScalarType type, const Function& function) {
  if (type == at::kBFloat16) {
    function.template operator()<PackedMatrix<Bf16>>();
  } else if (type == at::kHalf) {
    function.template operator()<PackedMatrix<Fp16>>();
  } else {
    function.template operator()<PackedMatrix<float>>();
  }
}

// Likewise, with the fastest matrix type that can view all of `tensors`. The first must be defined.
template <typename Function>
void WithMatrixType(std::initializer_list<at::Tensor> tensors, const Function& function) {
  if (ArePacked(tensors)) {
    WithPackedType(tensors.begin()->scalar_type(), function);
  } else {
    function.template operator()<Matrix>();
  }
}

#ifdef DROVER_CUDA
void* CurrentStream(at::Device device);
void CheckLaunch(int cuda_error);
#endif

// Queues the kernel on a GPU, or runs it on the CPU.
template <typename Kernel>
void Launch([[maybe_unused]] at::Device device, Grid grid, const Kernel& kernel) {
  if (grid.blocks == 0) return;
  TORCH_INTERNAL_ASSERT(grid.blocks <= INT32_MAX && grid.threads % kWarp == 0 &&
                        grid.threads <= Kernel::kMaxThreads);
#ifdef DROVER_CUDA
  if (device.is_cuda()) return CheckLaunch(LaunchOnGpu(kernel, grid, CurrentStream(device)));
#endif
  EmulatedThreadBlock::Run(grid, [&](const EmulatedThreadBlock& block) { kernel.Run(block); });
}

// With a block for each row of `rows`, and a thread for each pack as far as the kernel allows.
template <typename Kernel>
void LaunchOverRows(const at::Tensor& rows, const Kernel& kernel) {
  Launch(rows.device(), {rows.size(0), ThreadsFor<Kernel>(CeilDiv(rows.size(1), kPack))}, kernel);
}

}  // namespace drover
