// Named ranges for profilers.
#pragma once

#include <ATen/record_function.h>

namespace drover {

// Labels the work that is enqueued during its lifetime, both in LibTorch's profiler trace and as an
// NVTX range for Nsight.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  ~TraceRange();  // NOLINT(performance-trivially-destructible)
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;

 private:
  at::RecordFunction record_{at::RecordScope::USER_SCOPE};
};

}  // namespace drover
