// Loads training data on background threads, ahead of the step that needs it.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "common/ranges.h"
#include "common/status.h"

namespace drover {

// Computes load(i) for each index i of a range on background threads, staying a few indices ahead
// of a single consumer. The destructor waits for calls of `load` that are in progress.
template <typename T>
class Prefetcher {
 public:
  // `load` is called from several threads at once.
  Prefetcher(Range indices, std::function<absl::StatusOr<T>(int64_t)> load)
      : unclaimed_(indices),
        next_index_(indices.begin),
        load_(std::move(load)),
        threads_(kThreads) {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this](const std::stop_token& stop) { Work(stop); });
    }
  }

  // Blocks until the result for the next index is ready, and returns it. Call it at most once for
  // each index of the range.
  //
  // There is no timeout, because a thread that is stuck in a storage call cannot be interrupted.
  // The coordinator enforces the deadline instead, by killing the process.
  absl::StatusOr<T> Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ready_.contains(next_index_); });
    changed_.notify_all();
    return std::move(ready_.extract(next_index_++).mapped());
  }

 private:
  static constexpr int kThreads = 2;
  static constexpr int kPrefetchDepth = 4;

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop,
                         [this] { return unclaimed_.begin < next_index_ + kPrefetchDepth; }) &&
           !stop.stop_requested() && unclaimed_.size() > 0) {
      const int64_t index = unclaimed_.begin++;
      lock.unlock();
      absl::StatusOr<T> result = load_(index);
      lock.lock();
      ready_.emplace(index, std::move(result));
      changed_.notify_all();
    }
  }

  // Guards `unclaimed_`, `next_index_` and `ready_`.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Range unclaimed_;     // The indices that no thread has started to load.
  int64_t next_index_;  // The index that Next() returns next.
  std::map<int64_t, absl::StatusOr<T>> ready_;
  std::function<absl::StatusOr<T>(int64_t)> load_;
  // Declared last, so that the threads are joined before the other members are destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace drover
