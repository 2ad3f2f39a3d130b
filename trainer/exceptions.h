#pragma once

#include <c10/util/Exception.h>

#include <exception>

#include "absl/strings/match.h"
#include "common/status.h"

namespace drover {

// LibTorch and oneDNN throw. Returns what `function` returns, or the exception as a status.
template <typename Function>
absl::Status CatchExceptions(const Function& function) {
  try {
    return function();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    const bool memory =
        absl::StrContains(what, "out of memory") || absl::StrContains(what, "allocate");
    return Failure("%s%s", what, memory ? " Lower micro_batch, or choose a smaller model." : "");
  } catch (const std::exception& error) {
    return Failure("%s", error.what());
  }
}

}  // namespace drover
