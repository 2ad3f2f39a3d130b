#pragma once

#include <ATen/record_function.h>

namespace drover {

// Names the work that is queued while it lasts: in a trace, and as an NVTX range for Nsight.
class Span {
 public:
  explicit Span(const char* name);
  ~Span();  // NOLINT(performance-trivially-destructible)
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

 private:
  at::RecordFunction record_{at::RecordScope::USER_SCOPE};
};

}  // namespace drover
