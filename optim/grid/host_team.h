// The CPU's side of grid.h, for tests. Each lane is a coroutine, so a kernel runs with the indices,
// strides and reductions that it has on a GPU. It is slow.
#pragma once

#include <functional>

#include "optim/grid/grid.h"

namespace drover {

class HostTeam {
 public:
  // Ends the program if the lanes of a team disagree about a reduction, where a GPU would hang.
  static void Run(Grid grid, const std::function<void(const HostTeam&)>& kernel);

  int64_t index() const { return index_; }
  int lane() const { return lane_; }
  int lanes() const { return lanes_; }

  float Sum(float x) const;
  float Max(float x) const;
  void Add(float* address, float x) const { *address += x; }
  void AddFour(float* address, float a, float b, float c, float d) const {
    for (const float x : {a, b, c, d}) *address++ += x;
  }

 private:
  struct Scheduler;

  Scheduler* scheduler_ = nullptr;
  int64_t index_ = 0;
  int lane_ = 0;
  int lanes_ = 0;
};

}  // namespace drover
