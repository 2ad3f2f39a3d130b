#include "device/cpu_emulator.h"

#include <ucontext.h>

#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "absl/log/check.h"
#include "common/random.h"
#include "device/dry_run.h"

namespace drover {

// Runs each thread of a block until it ends or joins a reduction, and then all again with the
// result.
class EmulatedThreadBlock::Scheduler {
 public:
  using Kernel = std::function<void(const EmulatedThreadBlock&)>;

  Scheduler(int threads, const Kernel& kernel, uint64_t key)
      : kernel_(kernel), random_(key), order_(threads), threads_(threads) {
    std::iota(order_.begin(), order_.end(), 0);
    block_.scheduler_ = this;
    block_.threads_ = threads;
  }

  void RunBlock(int64_t index) {
    running_ = this;
    block_.index_ = index;
    random_.Shuffle(std::span(order_));
    const std::span others = std::span(order_).subspan(1);
    Start(order_[0]);
    if (threads_[order_[0]].waits_for == Reduction::kNone) {
      // This block has no reduction, so the other threads need no coroutines.
      for (const int thread : others) kernel_(BlockOf(thread));
      return;
    }
    for (const int thread : others) Start(thread);
    while (ReduceOverThreads()) {
      for (const int thread : order_) Resume(thread);
    }
  }

  void Join(int thread, Reduction reduction, std::span<float> values) {
    CHECK(in_coroutine_) << "threads went separate ways";
    threads_[thread].waits_for = reduction;
    threads_[thread].values = values;
    ::swapcontext(&threads_[thread].context, &home_);
  }

 private:
  static constexpr size_t kStackBytes = 32 << 10;

  struct Thread {
    ucontext_t context{};
    std::unique_ptr<char[]> stack;
    Reduction waits_for = Reduction::kNone;
    std::span<float> values;
  };

  EmulatedThreadBlock BlockOf(int thread) const {
    EmulatedThreadBlock own = block_;
    own.thread_ = thread;
    return own;
  }

  void Start(int thread) {
    auto& [context, stack, waits_for, values] = threads_[thread];
    if (!stack) {
      stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
      ::getcontext(&context);
    }
    context.uc_stack = {.ss_sp = stack.get(), .ss_size = kStackBytes};
    context.uc_link = &home_;
    ::makecontext(&context, [] { running_->kernel_(running_->BlockOf(running_->current_)); }, 0);
    Resume(thread);
  }

  void Resume(int thread) {
    current_ = thread;
    threads_[thread].waits_for = Reduction::kNone;
    in_coroutine_ = true;
    ::swapcontext(&home_, &threads_[thread].context);
    in_coroutine_ = false;
  }

  // In the GPU's order: a tree within each warp, and then one over the warps. Returns false if the
  // threads have all ended.
  bool ReduceOverThreads() {
    const Reduction reduction = threads_[0].waits_for;
    for (const Thread& thread : threads_) {
      CHECK(thread.waits_for == reduction) << "threads went separate ways";
    }
    if (reduction == Reduction::kNone) return false;
    const auto over_warp = [&](std::array<float, kWarp> x) {
      for (int distance = kWarp / 2; distance > 0; distance /= 2) {
        for (int i = 0; i < distance; ++i) {
          x[i] = reduction == Reduction::kSum ? x[i] + x[i + distance]
                                              : std::fmax(x[i], x[i + distance]);
        }
      }
      return x[0];
    };
    for (size_t i = 0; i < threads_[0].values.size(); ++i) {
      std::array<float, kWarp> of_lanes{};
      std::array<float, kWarp> of_warps{};
      of_warps.fill(reduction == Reduction::kSum ? 0 : -INFINITY);
      for (size_t thread = 0; thread < threads_.size(); ++thread) {
        of_lanes[thread % kWarp] = threads_[thread].values[i];
        if (thread % kWarp == kWarp - 1) of_warps[thread / kWarp] = over_warp(of_lanes);
      }
      const float result = over_warp(of_warps);
      for (const Thread& thread : threads_) thread.values[i] = result;
    }
    return true;
  }

  static inline thread_local Scheduler* running_ = nullptr;

  const Kernel& kernel_;
  Random random_;
  std::vector<int> order_;
  std::vector<Thread> threads_;
  EmulatedThreadBlock block_;
  ucontext_t home_{};
  int current_ = 0;
  bool in_coroutine_ = false;
};

void EmulatedThreadBlock::Run(Grid grid, const Scheduler::Kernel& kernel) {
  static thread_local uint64_t launches = 0;
  const uint64_t key = Key(++launches);
  Scheduler scheduler(grid.threads, kernel, key);
  DryRun* const dry_run = DryRun::Active();
  if (dry_run == nullptr) {
    for (int64_t i = 0; i < grid.blocks; ++i) scheduler.RunBlock(Permute(i, grid.blocks, key));
    return;
  }

  const int64_t sampled = std::min(grid.blocks, DryRun::kSampledBlocks);
  const double before = std::exchange(dry_run->bytes, 0);
  for (int64_t i = 0; i < sampled; ++i)
    scheduler.RunBlock(((2 * i) + 1) * grid.blocks / (2 * sampled));
  dry_run->bytes =
      before + (dry_run->bytes * static_cast<double>(grid.blocks) / static_cast<double>(sampled));
  ++dry_run->launches;
}

void EmulatedThreadBlock::Reduce(Reduction reduction, std::span<float> values) const {
  scheduler_->Join(thread_, reduction, values);
}

}  // namespace drover
