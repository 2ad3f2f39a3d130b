#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataloader/batch.h"
#include "trainer/model/pass_options.h"

namespace drover {

// A number that is reported as a sum divided by a count.
struct Measure {
  std::string name;
  double loss_weight = 0;  // Its mean enters the loss with this weight.
};

// Turns a batch into named sums and counts. The step loop knows nothing else about what is learned.
class Objective {
 public:
  virtual ~Objective() = default;

  // Sums and counts are in this order.
  virtual const std::vector<Measure>& measures() const = 0;

  // Adds the batch's counts, for AddGradients if `training` and else for Score. They are known
  // before any forward pass.
  virtual void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const = 0;

  // Returns the batch's sums, in fp64 on the device, without dropout.
  virtual at::Tensor Score(const Batch& batch) = 0;

  // What the model says of the batch, in fp32 on the device.
  virtual at::Tensor Predict(const Batch& batch) = 0;

  // Returns the sums with dropout, and adds this batch's part of the step's gradient. Dividing by
  // the `step_counts` of the whole step, not of this batch or rank, keeps the gradient independent
  // of how the step is split.
  virtual at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts,
                                  const PassOptions& how) = 0;
};

// Each measure's count over `batches`. Over a whole step, these are its `step_counts`.
std::vector<uint64_t> TrainingCounts(const Objective& objective, std::span<const Batch> batches);

}  // namespace drover
