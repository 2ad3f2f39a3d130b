// Launches the kernels of device/grid.h on LibTorch tensors, on a GPU or in the CPU emulator.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include <ATen/core/Tensor.h>

#include <initializer_list>

#include "device/cpu_emulator.h"
#include "device/matrix.h"

namespace drover::gpu {

// Returns a kernel's view of `tensor`, which must be a vector or a matrix with contiguous rows, in
// fp32, bf16 or fp16. An undefined tensor gives an undefined view.
Matrix ViewOf(const at::Tensor& tensor);

// Returns whether PackedMatrix can view all of the defined `tensors`: they have the dtype of the
// first, and every row is a whole number of 16-byte-aligned packs.
bool ArePacked(std::initializer_list<at::Tensor> tensors);

// Dispatches on a dtype: calls the template lambda `function` with M = the PackedMatrix of `type`.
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

// Calls the template lambda `function` with M = the fastest matrix type that can view all of
// `tensors`: a PackedMatrix if possible, and otherwise Matrix. The first tensor must be defined.
template <typename Function>
void WithMatrixType(std::initializer_list<at::Tensor> tensors, const Function& function) {
  if (ArePacked(tensors)) {
    WithPackedType(tensors.begin()->scalar_type(), function);
  } else {
    function.template operator()<Matrix>();
  }
}

#ifdef DROVER_CUDA
// Returns LibTorch's current cudaStream_t on `device`.
void* CurrentStream(at::Device device);
// Throws unless `cuda_error` is cudaSuccess.
void CheckLaunch(int cuda_error);
#endif

// Enqueues the kernel on the current stream of a GPU `device`. For the CPU, it runs the kernel in
// the emulator before it returns. An empty grid does nothing.
template <typename Kernel>
void Launch([[maybe_unused]] at::Device device, Grid grid, const Kernel& kernel) {
  if (grid.blocks == 0) return;
  TORCH_INTERNAL_ASSERT(grid.blocks <= INT32_MAX && grid.threads % kWarpSize == 0 &&
                        grid.threads <= Kernel::kMaxThreads);
#ifdef DROVER_CUDA
  if (device.is_cuda()) return CheckLaunch(LaunchOnGpu(kernel, grid, CurrentStream(device)));
#endif
  EmulatedThreadBlock::Run(grid, [&](const EmulatedThreadBlock& block) { kernel.Run(block); });
}

// Launches one thread block for each row of the matrix `rows`, with one thread for each pack of the
// row, up to the kernel's kMaxThreads.
template <typename Kernel>
void LaunchOverRows(const at::Tensor& rows, const Kernel& kernel) {
  Launch(rows.device(), {rows.size(0), ThreadsFor<Kernel>(CeilDiv(rows.size(1), kPackSize))},
         kernel);
}

}  // namespace drover::gpu
