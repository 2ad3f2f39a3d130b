#pragma once

#include <c10/util/Exception.h>

#include <exception>
#include <new>

#include "absl/strings/match.h"
#include "common/status.h"

namespace drover {

// Whether LibTorch, or cuBLAS within it, could not get memory.
inline bool IsOutOfMemory(const c10::Error& error) {
  const std::string_view what = error.what_without_backtrace();
  return absl::StrContains(what, "out of memory") || absl::StrContains(what, "allocate") ||
         absl::StrContains(what, "ALLOC_FAILED");
}

// LibTorch and oneDNN throw. Returns what `function` returns, or the exception as a status. If
// memory ran out, that says so and gives the `remedy`.
template <typename Function>
absl::Status CatchExceptions(const Function& function, std::string_view remedy) {
  try {
    return function();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    if (IsOutOfMemory(error)) return BadInput("out of memory. %s\n%s", remedy, what);
    return Failure("%s", what);
  } catch (const std::bad_alloc&) {
    return BadInput("out of memory on the host. %s", remedy);
  } catch (const std::exception& error) {
    return Failure("%s", error.what());
  }
}

}  // namespace drover
