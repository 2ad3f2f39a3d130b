// Starts the kernels of grid.h on LibTorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "optim/grid/host_team.h"
#include "optim/grid/matrix.h"

namespace drover {

// `tensor` is undefined, or one row, or rows that are each contiguous.
Matrix ViewOf(const at::Tensor& tensor);

#ifdef DROVER_CUDA
void* CurrentStream(at::Device device);
void CheckLaunch(int cuda_error);
#endif

// Queues the kernel on a GPU, or runs it on the CPU.
template <typename Kernel>
void Launch([[maybe_unused]] at::Device device, Grid grid, const Kernel& kernel) {
  TORCH_INTERNAL_ASSERT(grid.teams <= INT32_MAX && grid.lanes % kWarp == 0 &&
                        grid.lanes <= Kernel::kMostLanes);
  if (grid.teams == 0) return;
#ifdef DROVER_CUDA
  if (device.is_cuda()) return CheckLaunch(LaunchOnGpu(kernel, grid, CurrentStream(device)));
#endif
  HostTeam::Run(grid, [&](const HostTeam& team) { kernel.Run(team); });
}

// With a team for each row of `rows`.
template <typename Kernel>
void LaunchOverRows(const at::Tensor& rows, const Kernel& kernel) {
  Launch(rows.device(), TeamPerRow<Kernel>(rows.size(0), rows.size(1)), kernel);
}

}  // namespace drover
