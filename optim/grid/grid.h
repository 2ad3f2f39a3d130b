// How the fused GPU kernels are written, so that a CPU can run the very same code.
//
// A kernel is a plain struct of its arguments, with
//
//   static constexpr int kMostLanes = ...;
//   template <typename Team> DROVER_PORTABLE void Run(const Team& team) const;
//
// Run is called for every lane (a CUDA thread) of every team (a block). A Team has:
//
//   index(), lane(), lanes()   which team this is, and which of its lanes
//   Sum(x), Max(x)             over the team, in a fixed order. All its lanes must call them.
//   Add(address, x)            an atomic addition, in no fixed order
//   AddFour(address, ...)      four of them, from an address that is a multiple of 16
//
// No lane may read what another writes in the same launch. launch.cuh has the GPU's Team and
// host_team.h the CPU's. A .cu file lists the kernels to compile, and launch.h starts them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/ranges.h"

namespace drover {

inline constexpr int kWarp = 32;

// A lane moves this many neighbouring elements at once, which is 16 bytes of bf16.
inline constexpr int kPack = 8;

struct Grid {
  int64_t teams = 0;
  int lanes = kWarp;  // A multiple of kWarp.
};

// A team for each row. Its lanes take the row's packs in turn.
template <typename Kernel>
Grid TeamPerRow(int64_t rows, int64_t width) {
  const int64_t lanes = RoundUp(CeilDiv(width, kPack), kWarp);
  return {.teams = rows, .lanes = static_cast<int>(std::min<int64_t>(lanes, Kernel::kMostLanes))};
}

// Queues the kernel on a cudaStream_t, and returns a cudaError_t.
template <typename Kernel>
int LaunchOnGpu(const Kernel& kernel, Grid grid, void* stream);

}  // namespace drover
