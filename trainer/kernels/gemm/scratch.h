#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "common/ranges.h"

namespace drover {

// Memory that starts on a cache line, and is kept from one use to the next. If large, it is in huge
// pages.
template <typename T>
class Scratch {
 public:
  // If it has to grow, what it held is lost.
  T* Reserve(int64_t count) {
    constexpr int64_t kHugePage = 2 << 20;
    const int64_t bytes = count * int64_t{sizeof(T)};
    if (bytes <= capacity_) return memory_.get();
    const int64_t alignment = bytes < kHugePage / 2 ? 64 : kHugePage;
    capacity_ = RoundUp(bytes, alignment);
    memory_.reset(static_cast<T*>(std::aligned_alloc(alignment, capacity_)));
    if (memory_ == nullptr) throw std::bad_alloc();
    if (alignment == kHugePage) ::madvise(memory_.get(), capacity_, MADV_HUGEPAGE);
    return memory_.get();
  }

 private:
  std::unique_ptr<T, void (*)(void*)> memory_{nullptr, std::free};
  int64_t capacity_ = 0;
};

}  // namespace drover
