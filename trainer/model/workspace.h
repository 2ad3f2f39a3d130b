#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace drover {

// A stack of device memory for activations. Once it has seen its largest micro-batch it allocates
// nothing, whatever the shapes.
class Workspace {
 public:
  explicit Workspace(at::Device device) : device_(device) {}

  // Uninitialised, and valid until the innermost Scope ends.
  at::Tensor New(at::IntArrayRef shape, at::ScalarType dtype);

  // Gives back, when it ends, all that was taken since it began.
  class Scope {
   public:
    explicit Scope(Workspace& workspace) : workspace_(workspace), used_(workspace.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { workspace_.used_ = used_; }

   private:
    Workspace& workspace_;
    int64_t used_;
  };

 private:
  at::Device device_;
  at::Tensor block_;
  int64_t used_ = 0;
  int64_t peak_ = 0;
};

}  // namespace drover
