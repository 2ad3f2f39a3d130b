#include "trainer/objective/encoder_objective.h"

#include <ATen/ops/zeros.h>

#include <algorithm>

namespace drover {

at::Tensor EncoderObjective::Run(const Batch& batch, std::span<const uint64_t> step_counts,
                                 const PassOptions* options) {
  LossContext context{
      .pass = Pass(compute_, workspace_, batch, options),
      .sums = at::zeros({std::ssize(metrics_)}, at::device(compute_.device).dtype(at::kDouble)),
      .scales = std::vector<double>(metrics_.size())};
  for (size_t i = 0; i < step_counts.size(); ++i) {
    context.scales[i] = options->loss_scale * metrics_[i].loss_weight /
                        std::max(1.0, static_cast<double>(step_counts[i]));
  }
  ComputeLosses(context);
  return context.sums;
}

}  // namespace drover
