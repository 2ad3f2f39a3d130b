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
    if (absl::StrContains(what, "out of memory") || absl::StrContains(what, "allocate")) {
      return BadInput("%s Lower micro_batch, or choose a smaller model.", what);
    }
    return Failure("%s", what);
  } catch (const std::exception& error) {
    return Failure("%s", error.what());
  }
}

}  // namespace drover
