#pragma once

#include <cstdint>
#include <span>

#include "dataloader/batch.h"
#include "trainer/kernels/dropout.h"
#include "trainer/model/pass_options.h"
#include "trainer/model/workspace.h"

namespace drover {

// One micro-batch's way through the model. Every activation lives as long as its Pass, which must
// not outlive the constructor's arguments.
class Pass {
 public:
  // Without `training`, it only computes forward.
  Pass(const Compute& compute, Workspace& workspace, const Batch& batch,
       const PassOptions* training = nullptr);

  // Another pass over the same batch. While it lasts, this one must make no tensor.
  Pass WithoutTraining() const { return {compute_, workspace_, batch_}; }

  const Compute& compute() const { return compute_; }
  const Batch& batch() const { return batch_; }
  const at::Tensor& offsets() const { return offsets_; }
  bool training() const { return training_ != nullptr; }
  const PassOptions& how() const { return *training_; }
  int64_t rows() const { return std::ssize(batch_.ids); }

  // Uninitialised, in the activations' precision or in fp32.
  at::Tensor New(int64_t rows, int64_t width) const;
  at::Tensor NewFloats(at::IntArrayRef shape) const;

  // Tensors made while the result exists are temporaries, and die with it.
  Workspace::Scope Temporaries() const { return Workspace::Scope(workspace_); }

  // A read-only int32 tensor on the device. `values` must outlive it.
  at::Tensor Upload(std::span<const int32_t> values) const;

  // The next place that drops out, of all rows or of `rows`. It drops nothing unless training.
  Dropout NextDropout(double probability, const at::Tensor& rows = {});

 private:
  const Compute& compute_;
  Workspace& workspace_;
  Workspace::Scope scope_;
  const Batch& batch_;
  const PassOptions* training_;
  at::Tensor offsets_;
  at::Tensor dropout_keys_;
  uint32_t dropout_sites_ = 0;
};

}  // namespace drover
