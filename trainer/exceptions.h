// Turns the exceptions that LibTorch and oneDNN throw into statuses, and recognises those that mean
// that memory ran out.
#pragma once

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <exception>
#include <new>
#include <string_view>

#include "absl/strings/match.h"
#include "common/status.h"

namespace drover {

// Returns whether `error` means that an allocation failed. LibTorch's CUDA caching allocator throws
// a type of its own. The other allocators can be recognised only by their messages.
inline bool IsOutOfMemory(const c10::Error& error) {
  static constexpr std::array kMessages = {
      "DefaultCPUAllocator: can't allocate memory",
      "CUDA error: out of memory",  // From the CUDA runtime, as when pinning host memory.
      "CUDA driver error: out of memory",
      "CUBLAS_STATUS_ALLOC_FAILED",
  };
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         std::ranges::any_of(kMessages, [&](const char* message) {
           return absl::StrContains(error.what_without_backtrace(), message);
         });
}

// Calls `function` and returns its status. If it throws because memory ran out, returns OutOfMemory
// with `remedy` in the message. Any other exception becomes a Failure.
template <typename Function>
absl::Status CatchExceptions(const Function& function, std::string_view remedy) {
  try {
    return function();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    if (IsOutOfMemory(error)) {
      return OutOfMemory(absl::StrFormat("out of memory. %s\n%s", remedy, what));
    }
    return Failure("%s", what);
  } catch (const std::bad_alloc&) {
    return OutOfMemory(absl::StrFormat("out of memory on the host. %s", remedy));
  } catch (const std::exception& error) {
    return Failure("%s", error.what());
  }
}

}  // namespace drover
