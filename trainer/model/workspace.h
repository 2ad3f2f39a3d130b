#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace drover {

// A stack of device memory for activations. It keeps what it has allocated, so a micro-batch of a
// size that it has seen allocates nothing.
class Workspace {
  struct Top {
    size_t block = 0;
    int64_t offset = 0;
  };

 public:
  explicit Workspace(at::Device device) : device_(device) {}

  // Uninitialised, and valid until the innermost Scope ends.
  at::Tensor New(at::IntArrayRef shape, at::ScalarType dtype);

  // Gives back, when it ends, all that was taken since it began.
  class Scope {
   public:
    explicit Scope(Workspace& workspace) : workspace_(workspace), top_(workspace.top_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { workspace_.top_ = top_; }

   private:
    Workspace& workspace_;
    Top top_;
  };

 private:
  at::Device device_;
  std::vector<at::Tensor> blocks_;
  int64_t capacity_ = 0;
  Top top_;
};

}  // namespace drover
