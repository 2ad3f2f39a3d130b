#pragma once

#include <ATen/record_function.h>

namespace drover {

// Names the work that is queued while it lasts: in a trace, and as an NVTX range for Nsight.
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
