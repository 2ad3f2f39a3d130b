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

// Computes load(i) for each i of a range on background threads, a few ahead of its one consumer.
template <typename T>
class Prefetcher {
 public:
  // `load` is called from several threads at once.
  Prefetcher(Range indices, std::function<absl::StatusOr<T>(int64_t)> load)
      : unclaimed_(indices), wanted_(indices.begin), load_(std::move(load)), threads_(kThreads) {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this](const std::stop_token& stop) { Work(stop); });
    }
  }

  // The next result in order. Call it at most once for each index. A thread that is stuck in
  // storage cannot be interrupted, so the deadline is the coordinator's, which can end the process.
  absl::StatusOr<T> Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ready_.contains(wanted_); });
    changed_.notify_all();
    return std::move(ready_.extract(wanted_++).mapped());
  }

 private:
  static constexpr int kThreads = 2;
  static constexpr int kAhead = 4;

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return unclaimed_.begin < wanted_ + kAhead; }) &&
           !stop.stop_requested() && unclaimed_.size() > 0) {
      const int64_t index = unclaimed_.begin++;
      lock.unlock();
      absl::StatusOr<T> result = load_(index);
      lock.lock();
      ready_.emplace(index, std::move(result));
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Range unclaimed_;
  int64_t wanted_;
  std::map<int64_t, absl::StatusOr<T>> ready_;
  std::function<absl::StatusOr<T>(int64_t)> load_;
  std::vector<std::jthread> threads_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace drover
