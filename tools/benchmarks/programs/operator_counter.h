#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <cstdint>

namespace drover {

// What calls of LibTorch's operators would ask of a GPU. Views and allocations ask nothing.
struct OperatorCounts {
  int64_t gemms = 0;
  double gemm_flops = 0;
  int64_t attention_calls = 0;
  int64_t others = 0;
  double other_bytes = 0;  // Each operand read once, and each result written once.
  int64_t host_waits = 0;
};

// While it exists, counts the operators that this thread calls on CPU tensors, as if the tensors
// were on a GPU. It computes only those with small results, so large tensors are never touched.
class OperatorCounter {
 public:
  OperatorCounter();
  OperatorCounter(const OperatorCounter&) = delete;
  OperatorCounter& operator=(const OperatorCounter&) = delete;
  ~OperatorCounter();

  const OperatorCounts& counts() const { return counts_; }

 private:
  OperatorCounts counts_;
  c10::impl::IncludeDispatchKeyGuard intercepting_;
};

}  // namespace drover
