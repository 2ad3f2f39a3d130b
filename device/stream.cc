#include "device/stream.h"

#include <ATen/ops/empty.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "device/dry_run.h"

namespace drover {

at::Tensor UploadAhead(const at::Tensor& host, at::Device device) {
  if (DryRun* const dry_run = DryRun::Active()) ++dry_run->uploads;
  if (device.is_cpu()) return host;
  const c10::impl::VirtualGuardImpl runtime(device.type());
  static const c10::Stream copying = runtime.getStreamFromGlobalPool(device);  // One GPU a process.
  const c10::Stream computing = runtime.getStream(device);

  // LibTorch's pools reuse neither buffer until the streams that touch it have passed.
  const c10::StreamGuard guard(copying);
  at::Tensor copy = host.pin_memory().to(device, host.scalar_type(), /*non_blocking=*/true);
  copy.record_stream(computing);
  c10::Event copied(device.type());
  copied.record(copying);
  copied.block(computing);
  return copy;
}

StreamEvent::StreamEvent(at::Device device) {
  if (device.is_cpu()) return;
  event_.emplace(device.type())
      .record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
}

void StreamEvent::Wait() const {
  if (DryRun* const dry_run = DryRun::Active()) ++dry_run->host_waits;
  if (event_) event_->synchronize();
}

Download::Download(const at::Tensor& values)
    : host_(at::empty(values.sizes(), at::dtype(at::kDouble).pinned_memory(!values.is_cpu()))
                .copy_(values, /*non_blocking=*/true)),
      copied_(values.device()) {}

std::span<const double> Download::Wait() const {
  copied_.Wait();
  return {host_.const_data_ptr<double>(), static_cast<size_t>(host_.numel())};
}

}  // namespace drover
