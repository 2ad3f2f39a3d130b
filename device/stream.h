// Asynchronous copies between the host and a GPU, and events for waiting on its stream. On the CPU,
// where all work is synchronous, nothing here ever waits.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <optional>
#include <span>

namespace drover {

// Returns a copy of `host` on `device`. The copy goes through pinned memory on a separate stream,
// so the next micro-batch is transferred while the current one computes. Work that is enqueued
// later waits for the copy; the host does not, and may free `host` at once. For the CPU it returns
// `host` itself.
at::Tensor UploadAsync(const at::Tensor& host, at::Device device);

// An event that is recorded on the device's current stream when it is constructed.
class StreamEvent {
 public:
  explicit StreamEvent(at::Device device);
  // Blocks until the work that was enqueued before the event has finished.
  void Wait() const;

 private:
  std::optional<c10::Event> event_;
};

// An asynchronous copy of an fp64 tensor to pinned host memory, enqueued on the current stream
// after the work that computes the tensor.
class AsyncDownload {
 public:
  explicit AsyncDownload(const at::Tensor& values);

  // Waits for the copy, but not for work that was enqueued after it. The result is valid for as
  // long as this object lives.
  std::span<const double> Wait() const;

 private:
  at::Tensor host_;
  StreamEvent copied_;
};

}  // namespace drover
