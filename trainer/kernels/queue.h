// A GPU runs work some time after the host has queued it. On a CPU all of this does nothing.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <optional>

namespace drover {

// Copies through pinned memory on a stream of its own, so the next micro-batch travels while this
// one computes. Work that is queued later waits for the copy; the host does not, and may free
// `host` at once. A CPU gets `host` itself.
at::Tensor UploadAhead(const at::Tensor& host, at::Device device);

// The end of the work that was queued before it.
class Fence {
 public:
  explicit Fence(at::Device device);
  void Wait() const;

 private:
  std::optional<c10::Event> event_;
};

}  // namespace drover
