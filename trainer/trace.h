#pragma once

#include <c10/core/Device.h>

#include <functional>

#include "common/files.h"

namespace drover {

// Runs `work` under LibTorch's profiler, and writes a Chrome trace of its Spans, ATen calls and GPU
// kernels. A trace that cannot be written is an error, which comes after the work.
absl::Status Trace(at::Device device, const Path& path, const std::function<void()>& work);

}  // namespace drover
