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

namespace drover::gpu {

// Runs the thread blocks of one launch, one at a time. Each thread of a block runs as a coroutine
// until it returns or reaches a block-wide reduction. Once all threads wait at the reduction, the
// scheduler computes its result and resumes them.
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
      // The first thread returned without a reduction, so the others run as plain calls.
      for (const int thread : others) kernel_(ViewForThread(thread));
      return;
    }
    for (const int thread : others) Start(thread);
    while (ReduceOverThreads()) {
      for (const int thread : order_) Resume(thread);
    }
  }

  // Suspends `thread` until the reduction over its block has overwritten `values`.
  void Join(int thread, Reduction reduction, std::span<float> values) {
    CHECK(in_coroutine_) << "the threads of a block diverged at a reduction";
    threads_[thread].waits_for = reduction;
    threads_[thread].values = values;
    ::swapcontext(&threads_[thread].context, &scheduler_context_);
  }

 private:
  static constexpr size_t kStackBytes = 32 << 10;

  struct Thread {
    ucontext_t context{};
    std::unique_ptr<char[]> stack;
    Reduction waits_for = Reduction::kNone;
    std::span<float> values;
  };

  EmulatedThreadBlock ViewForThread(int thread) const {
    EmulatedThreadBlock view = block_;
    view.thread_ = thread;
    return view;
  }

  void Start(int thread) {
    auto& [context, stack, waits_for, values] = threads_[thread];
    if (!stack) {
      stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
      ::getcontext(&context);
    }
    context.uc_stack = {.ss_sp = stack.get(), .ss_size = kStackBytes};
    context.uc_link = &scheduler_context_;
    ::makecontext(
        &context, [] { running_->kernel_(running_->ViewForThread(running_->current_)); }, 0);
    Resume(thread);
  }

  void Resume(int thread) {
    current_ = thread;
    threads_[thread].waits_for = Reduction::kNone;
    in_coroutine_ = true;
    ::swapcontext(&scheduler_context_, &threads_[thread].context);
    in_coroutine_ = false;
  }

  // Computes the reduction at which all threads wait, and gives each of them the result. The order
  // of additions is the GPU's: a tree within each warp, then a tree over the warps. Returns false
  // if all threads have returned instead.
  bool ReduceOverThreads() {
    const Reduction reduction = threads_[0].waits_for;
    for (const Thread& thread : threads_) {
      CHECK(thread.waits_for == reduction) << "the threads of a block diverged at a reduction";
    }
    if (reduction == Reduction::kNone) return false;
    const auto warp_reduce = [&](std::array<float, kWarpSize> x) {
      for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
        for (int i = 0; i < distance; ++i) {
          x[i] = reduction == Reduction::kSum ? x[i] + x[i + distance]
                                              : std::fmax(x[i], x[i + distance]);
        }
      }
      return x[0];
    };
    for (size_t i = 0; i < threads_[0].values.size(); ++i) {
      std::array<float, kWarpSize> lane_values{};
      std::array<float, kWarpSize> warp_results{};
      warp_results.fill(reduction == Reduction::kSum ? 0 : -INFINITY);
      for (size_t thread = 0; thread < threads_.size(); ++thread) {
        lane_values[thread % kWarpSize] = threads_[thread].values[i];
        if (thread % kWarpSize == kWarpSize - 1)
          warp_results[thread / kWarpSize] = warp_reduce(lane_values);
      }
      const float result = warp_reduce(warp_results);
      for (const Thread& thread : threads_) thread.values[i] = result;
    }
    return true;
  }

  // Lets a new coroutine find its scheduler, since makecontext cannot pass a pointer.
  static inline thread_local Scheduler* running_ = nullptr;

  const Kernel& kernel_;
  Random random_;
  std::vector<int> order_;
  std::vector<Thread> threads_;
  EmulatedThreadBlock block_;
  ucontext_t scheduler_context_{};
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

  // A dry run executes a few evenly spaced blocks, and scales their traffic up to the whole grid.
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

}  // namespace drover::gpu
