#include "optim/grid/host_team.h"

#include <ucontext.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "absl/log/check.h"

namespace drover {

// Runs each lane until it ends or asks for a reduction, and then all again with the answer.
struct HostTeam::Scheduler {
  enum class Wish : uint8_t { kEnd, kSum, kMax };
  static constexpr size_t kStackBytes = 32 << 10;

  Scheduler(int count, const std::function<void(const HostTeam&)>& function)
      : kernel(function),
        lanes(count),
        wishes(count),
        values(count),
        stacks(std::make_unique_for_overwrite<char[]>(count * kStackBytes)) {
    team.scheduler_ = this;
    team.lanes_ = count;
    for (ucontext_t& lane : lanes) ::getcontext(&lane);
  }

  static void Enter() {
    const HostTeam own = running->team;
    running->kernel(own);
    running->wishes[own.lane_] = Wish::kEnd;
  }

  void RunTeam(int64_t index) {
    running = this;
    team.index_ = index;
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i].uc_stack = {.ss_sp = &stacks[i * kStackBytes], .ss_size = kStackBytes};
      lanes[i].uc_link = &home;
      ::makecontext(&lanes[i], Enter, 0);
    }
    do {
      for (team.lane_ = 0; team.lane_ < team.lanes_; ++team.lane_) {
        ::swapcontext(&home, &lanes[team.lane_]);
      }
      CHECK_EQ(std::ranges::count(wishes, wishes[0]), team.lanes_) << "lanes went separate ways";
      answer = wishes[0] == Wish::kSum
                   ? static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0))
                   : std::accumulate(values.begin(), values.end(), -INFINITY, ::fmaxf);
    } while (wishes[0] != Wish::kEnd);
    running = nullptr;
  }

  float Ask(int lane, Wish wish, float x) {
    wishes[lane] = wish;
    values[lane] = x;
    ::swapcontext(&lanes[lane], &home);
    return answer;
  }

  static inline thread_local Scheduler* running = nullptr;

  const std::function<void(const HostTeam&)>& kernel;
  HostTeam team;
  ucontext_t home{};
  std::vector<ucontext_t> lanes;
  std::vector<Wish> wishes;
  std::vector<float> values;
  std::unique_ptr<char[]> stacks;
  float answer = 0;
};

void HostTeam::Run(Grid grid, const std::function<void(const HostTeam&)>& kernel) {
  Scheduler scheduler(grid.lanes, kernel);
  for (int64_t index = 0; index < grid.teams; ++index) scheduler.RunTeam(index);
}

float HostTeam::Sum(float x) const { return scheduler_->Ask(lane_, Scheduler::Wish::kSum, x); }
float HostTeam::Max(float x) const { return scheduler_->Ask(lane_, Scheduler::Wish::kMax, x); }

}  // namespace drover
