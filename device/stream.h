// A GPU runs work some time after the host has queued it. On a CPU all of this does nothing.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <optional>
#include <span>

namespace drover {

// Copies through pinned memory on a stream of its own, so the next micro-batch travels while this
// one computes. Work that is queued later waits for the copy; the host does not, and may free
// `host` at once. A CPU gets `host` itself.
at::Tensor UploadAhead(const at::Tensor& host, at::Device device);

// The end of the work that was queued before it.
class StreamEvent {
 public:
  explicit StreamEvent(at::Device device);
  void Wait() const;

 private:
  std::optional<c10::Event> event_;
};

// A copy of fp64 values to pinned memory, queued after the work that computes them.
class Download {
 public:
  explicit Download(const at::Tensor& values);

  // Waits for the copy, but not for work that was queued after it.
  std::span<const double> Wait() const;

 private:
  at::Tensor host_;
  StreamEvent copied_;
};

}  // namespace drover
