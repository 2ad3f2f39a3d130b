// Divides Muon's orthogonalizations among the ranks, and says what they cost.
#pragma once

#include <cstdint>
#include <vector>

#include "common/job/job.pb.h"
#include "common/tensor_spec.h"

namespace drover {

inline constexpr int kNewtonSchulzIterations = 5;

struct MuonWork {
  struct Matrix {
    TensorSpec tensor;
    int rank = 0;  // The rank that orthogonalizes it.
  };

  std::vector<Matrix> matrices;
  double flops_of_busiest_rank = 0;  // In each step.
  int64_t elements = 0;              // Of all matrices, which the ranks then exchange.
  int64_t scratch_bytes = 0;         // At most what one orthogonalization allocates.
};

// Returns the work of `job` on that many ranks, for the layers that `phase` runs. It is empty
// unless the optimizer is Muon.
MuonWork DivideMuonWork(const Job& job, int ranks, const Phase& phase = Phase());

}  // namespace drover
