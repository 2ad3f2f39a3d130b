#include "device/stream.h"

#include <ATen/ops/empty.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "device/dry_run.h"

namespace drover {

at::Tensor UploadAsync(const at::Tensor& host, at::Device device) {
  if (gpu::DryRun* const dry_run = gpu::DryRun::Active()) ++dry_run->uploads;
  if (device.is_cpu()) return host;
  const c10::impl::VirtualGuardImpl runtime(device.type());
  // A process uses only one GPU, so one copy stream serves every call.
  static const c10::Stream copy_stream = runtime.getStreamFromGlobalPool(device);
  const c10::Stream compute_stream = runtime.getStream(device);

  // LibTorch's caching allocators reuse neither the pinned buffer nor the device buffer until the
  // streams that use it are done with it. record_stream adds the compute stream to those.
  const c10::StreamGuard guard(copy_stream);
  at::Tensor copy = host.pin_memory().to(device, host.scalar_type(), /*non_blocking=*/true);
  copy.record_stream(compute_stream);
  c10::Event copied(device.type());
  copied.record(copy_stream);
  copied.block(compute_stream);
  return copy;
}

StreamEvent::StreamEvent(at::Device device) {
  if (device.is_cpu()) return;
  event_.emplace(device.type())
      .record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
}

void StreamEvent::Wait() const {
  if (gpu::DryRun* const dry_run = gpu::DryRun::Active()) ++dry_run->host_waits;
  if (event_) event_->synchronize();
}

AsyncDownload::AsyncDownload(const at::Tensor& values)
    : host_(at::empty(values.sizes(), at::dtype(at::kDouble).pinned_memory(!values.is_cpu()))
                .copy_(values, /*non_blocking=*/true)),
      copied_(values.device()) {}

std::span<const double> AsyncDownload::Wait() const {
  copied_.Wait();
  return {host_.const_data_ptr<double>(), static_cast<size_t>(host_.numel())};
}

}  // namespace drover
