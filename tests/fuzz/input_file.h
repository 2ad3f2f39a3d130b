// Turns the fuzzer's input into a file, for the code under test that takes a path.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "absl/log/check.h"
#include "common/files.h"

namespace drover {

// Returns the path of an in-memory file that holds `data`. The next call overwrites that file.
inline Path InputFile(const uint8_t* data, size_t size) {
  static const int descriptor = ::memfd_create("input", 0);
  CHECK(::ftruncate(descriptor, 0) == 0 &&
        std::cmp_equal(::pwrite(descriptor, data, size, 0), size));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace drover
