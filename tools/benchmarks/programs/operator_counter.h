// Counts LibTorch operator calls on the CPU, to estimate what a step would cost on a GPU.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <cstdint>

namespace drover {

// The work that calls of LibTorch's operators would give a GPU. Views and allocations are free.
struct OperatorCounts {
  int64_t gemms = 0;
  double gemm_flops = 0;
  int64_t attention_calls = 0;
  int64_t others = 0;
  double other_bytes = 0;  // Bytes moved by `others`, counting each operand and result once.
  int64_t host_waits = 0;
};

// While an OperatorCounter exists, it counts the operators that this thread calls on CPU tensors,
// as if the tensors were on a GPU. It skips GEMMs, attention and in-place operators with large
// results, so the values in tensors are meaningless.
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
