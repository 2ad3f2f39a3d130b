#include "cluster/collective/nccl_collective.h"

#ifdef DROVER_CUDA
#include <c10/core/Event.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include <deque>

#include "cluster/collective/communicator.h"

namespace drover {
namespace {

// Runs all-reduces on a separate CUDA stream. The stream has high priority, so that NCCL's kernels
// get the next free SMs ahead of the backward pass.
class NcclCollective final : public Collective {
 public:
  NcclCollective(const World& world, at::Device device)
      : device_(device.index()),
        stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device_)),
        communicator_({.seconds = world.timeout_seconds()}) {}

  absl::Status Join(World& world, const NcclConfig& config) {
    ncclUniqueId id{};
    if (world.rank() == 0) {
      ASSIGN_OR_RETURN(id, Communicator::NewId());
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> ids,
                     world.AllGather({id.internal, sizeof(id.internal)}));
    ids[0].copy(id.internal, sizeof(id.internal));
    C10_CUDA_CHECK(cudaSetDevice(device_));
    return communicator_.Join(id, world.rank(), world.size(),
                              {.blocking = config.blocking(), .max_ctas = config.max_ctas()});
  }

  bool QueueWait() override {
    if (status_.ok()) MakeStreamWait(stream_, c10::cuda::getCurrentCUDAStream(device_));
    return status_.ok();
  }

  absl::Status Wait() override {
    if (!status_.ok()) return status_;
    status_ = communicator_.Wait([this] {
      for (; !pending_.empty() && pending_.front().end.query(); pending_.pop_front()) {
        ++counts_->finished;
      }
      return pending_.empty();
    });
    return status_;
  }

  absl::Status Close() override { return communicator_.Close(); }
  std::string_view name() const override { return "NCCL"; }

 private:
  // An all-reduce that is queued and not yet known to have finished.
  struct Pending {
    // This reference keeps the allocator from reusing the memory while NCCL works on it.
    at::Tensor values;
    c10::Event end{c10::kCUDA};
  };

  void Enqueue(const at::Tensor& values) override {
    if (!status_.ok()) return;
    MakeStreamWait(c10::cuda::getCurrentCUDAStream(device_), stream_);
    pending_.push_back({values});
    const ncclDataType_t type = values.scalar_type() == at::kFloat    ? ncclFloat32
                                : values.scalar_type() == at::kDouble ? ncclFloat64
                                                                      : ncclInt64;
    status_ = communicator_.Enqueue(values.data_ptr(), values.numel(), type, stream_.stream());
    if (status_.ok()) pending_.back().end.record(stream_.unwrap());
  }

  void Fail(const absl::Status& status) override { status_.Update(status); }

  // Makes all future work on `later` wait for the work that is now queued on `earlier`.
  static void MakeStreamWait(c10::cuda::CUDAStream earlier, c10::cuda::CUDAStream later) {
    c10::Event event(c10::kCUDA);
    event.record(earlier.unwrap());
    event.block(later.unwrap());
  }

  at::DeviceIndex device_;
  c10::cuda::CUDAStream stream_;
  std::deque<Pending> pending_;
  absl::Status status_;
  Communicator communicator_;  // Declared last, so that it aborts before pending_ is freed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collective>> MakeNcclCollective(World& world, at::Device device,
                                                               const NcclConfig& config) {
  auto collective = std::make_unique<NcclCollective>(world, device);
  RETURN_IF_ERROR(collective->Join(world, config));
  return collective;
}

}  // namespace drover
#endif  // DROVER_CUDA
