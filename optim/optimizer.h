#pragma once

#include <cstdint>
#include <vector>

#include "common/job.pb.h"
#include "optim/update.h"

namespace drover {

// LAMB or AdamW, with clipping by the global norm. update.h has the formulas.
class Optimizer {
 public:
  // `parameters` must outlive this object.
  Optimizer(OptimizerConfig config, Kernels kernels, Parameters& parameters);

  // Not finite if any gradient is not.
  double GradientNorm() const;

  // Makes update number `t`, counting from 1, given the finite GradientNorm(). Afterwards the
  // gradients are unspecified. Returns LAMB's trust ratios, for the tensors that have one.
  std::vector<float> Update(double learning_rate, double gradient_norm, int64_t t);

  const Moments& moments() const { return moments_; }

 private:
  OptimizerConfig config_;
  Parameters& parameters_;
  bool fast_cpu_;
  Moments moments_;
};

}  // namespace drover
