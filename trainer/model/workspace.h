// The allocator for activations.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace drover {

// A stack allocator for activations on one device. It never returns memory to the device, so a
// micro-batch of a size that has run before needs no new allocation. Not thread-safe.
class Workspace {
  // The first free byte: an index into chunks_, and a byte offset within that chunk.
  struct Top {
    size_t chunk = 0;
    int64_t offset = 0;
  };

 public:
  explicit Workspace(at::Device device) : device_(device) {}

  // Returns an uninitialised tensor, which is valid until the innermost Scope is destroyed.
  at::Tensor New(at::IntArrayRef shape, at::ScalarType dtype);

  // On destruction, frees every tensor that was allocated since its construction.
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
  std::vector<at::Tensor> chunks_;
  int64_t capacity_ = 0;  // The total bytes of chunks_.
  Top top_;
};

}  // namespace drover
