#include "trainer/kernels/queue.h"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace drover {

at::Tensor UploadAhead(const at::Tensor& host, at::Device device) {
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

Fence::Fence(at::Device device) {
  if (device.is_cpu()) return;
  event_.emplace(device.type())
      .record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
}

void Fence::Wait() const {
  if (event_) event_->synchronize();
}

}  // namespace drover
