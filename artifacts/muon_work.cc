#include "artifacts/muon_work.h"

#include <algorithm>

#include "artifacts/tensor_layout.h"
#include "common/job/phases.h"

namespace drover {
namespace {

// Each iteration has two products with the matrix, and one of its Gram matrix with itself.
double FlopsOf(const MuonWork::Matrix& matrix) {
  const auto [shorter, longer] = std::ranges::minmax(matrix.tensor.shape);
  return kNewtonSchulzIterations * 2 *
         static_cast<double>(shorter * shorter * ((2 * longer) + shorter));
}

}  // namespace

MuonWork DivideMuonWork(const Job& job, int ranks, const Phase& phase) {
  MuonWork work;
  if (job.optimizer().name() != OPTIMIZER_NAME_MUON) return work;
  // The first layers' tensors have the same offsets as in the whole model.
  for (const TensorSpec& tensor : ModelTensors(ModelOfPhase(job, phase))) {
    if (!IsMuonMatrix(tensor)) continue;
    work.matrices.push_back({tensor});
    work.elements += tensor.size();
    const int64_t shorter = std::ranges::min(tensor.shape);
    work.scratch_bytes =
        std::max(work.scratch_bytes,
                 int64_t{sizeof(float)} * ((2 * tensor.size()) + (3 * shorter * shorter)));
  }
  // The costliest matrix that is left goes to the rank with the least work so far.
  std::ranges::stable_sort(work.matrices, std::greater(), FlopsOf);
  std::vector<double> flops(ranks);
  for (MuonWork::Matrix& matrix : work.matrices) {
    matrix.rank = static_cast<int>(std::ranges::min_element(flops) - flops.begin());
    flops[matrix.rank] += FlopsOf(matrix);
  }
  work.flops_of_busiest_rank = std::ranges::max(flops);
  return work;
}

}  // namespace drover
