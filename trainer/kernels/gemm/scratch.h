// Reusable aligned buffers for the CPU kernels.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "common/ranges.h"

namespace drover {

// An uninitialised buffer that is aligned to a cache line and only ever grows. From 1 MiB on, it
// asks the operating system for transparent huge pages.
template <typename T>
class Scratch {
 public:
  // Returns space for `count` elements. The contents are kept unless the buffer has to grow.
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
