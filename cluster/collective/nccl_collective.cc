#include "cluster/collective/nccl_collective.h"

#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <algorithm>
#include <future>
#include <thread>

#include "cluster/collective/deadline.h"

namespace drover {
namespace {

absl::Status Check(cudaError_t code) {
  return code == cudaSuccess ? absl::OkStatus() : Failure("CUDA: %s", cudaGetErrorString(code));
}

absl::Status CheckDistinctGpus(World& world, at::Device device) {
  cudaDeviceProp properties{};
  RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, device.index())));
  ASSIGN_OR_RETURN(const std::vector<std::string> gpus,
                   world.Gather({properties.uuid.bytes, sizeof(properties.uuid.bytes)}));
  const auto first = std::ranges::find(gpus, gpus[world.rank()]) - gpus.begin();
  if (first == world.rank()) return absl::OkStatus();
  return BadInput("ranks %d and %d share one GPU. Start one worker for each GPU.", first,
                  world.rank());
}

// The communicator is non-blocking, so that every wait on it can have a deadline: a dead peer may
// never raise an error.
class NcclCollective final : public Collective {
 public:
  NcclCollective(World& world, at::Device device) : world_(world), device_(device) {}
  NcclCollective(const NcclCollective&) = delete;
  NcclCollective& operator=(const NcclCollective&) = delete;

  // Aborting can itself hang, so it gets a few seconds on a thread that is then left behind.
  ~NcclCollective() override {
    if (communicator_ == nullptr) return;
    std::packaged_task<void()> abort(
        [communicator = communicator_] { ncclCommAbort(communicator); });
    const std::future<void> aborted = abort.get_future();
    std::thread(std::move(abort)).detach();
    aborted.wait_for(std::chrono::seconds(10));
  }

  absl::Status Start() {
    RETURN_IF_ERROR(Check(cudaSetDevice(device_.index())));
    ncclUniqueId id{};
    if (world_.rank() == 0) RETURN_IF_ERROR(CheckNccl(ncclGetUniqueId(&id)));
    ASSIGN_OR_RETURN(const std::vector<std::string> ids,
                     world_.Gather({id.internal, sizeof(id.internal)}));
    ids[0].copy(id.internal, sizeof(id.internal));

    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    return Await("starting NCCL",
                 ncclCommInitRankConfig(&communicator_, world_.size(), id, world_.rank(), &config));
  }

  // On the compute stream, which orders it after the backward pass and before the update.
  absl::Status AllReduceSum(const at::Tensor& values) override {
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream(device_.index());
    RETURN_IF_ERROR(Await("enqueueing an NCCL allreduce",
                          ncclAllReduce(values.data_ptr(), values.data_ptr(), values.numel(),
                                        values.is_floating_point() ? ncclFloat32 : ncclInt64,
                                        ncclSum, communicator_, stream)));
    return PollUntil("an NCCL allreduce", world_.timeout_seconds(), [&]() -> absl::StatusOr<bool> {
      RETURN_IF_ERROR(IsSettled().status());
      const cudaError_t state = cudaStreamQuery(stream);
      if (state == cudaErrorNotReady) return false;
      RETURN_IF_ERROR(Check(state));
      return true;
    });
  }

  absl::Status Close() override {
    RETURN_IF_ERROR(Await("ending NCCL", ncclCommFinalize(communicator_)));
    return CheckNccl(ncclCommDestroy(std::exchange(communicator_, nullptr)));
  }

  std::string_view name() const override { return "NCCL"; }

 private:
  absl::Status CheckNccl(ncclResult_t code) const {
    if (code == ncclSuccess || code == ncclInProgress) return absl::OkStatus();
    return Failure("NCCL: %s. %s Set NCCL_DEBUG=INFO for more.", ncclGetErrorString(code),
                   ncclGetLastError(communicator_));
  }

  absl::StatusOr<bool> IsSettled() const {
    ncclResult_t state = ncclSuccess;
    RETURN_IF_ERROR(CheckNccl(ncclCommGetAsyncError(communicator_, &state)));
    RETURN_IF_ERROR(CheckNccl(state));
    return state == ncclSuccess;
  }

  // No other NCCL call, and no kernel on the stream, may come before a call has settled.
  absl::Status Await(std::string_view what, ncclResult_t call) const {
    RETURN_IF_ERROR(Annotate(CheckNccl(call), what));
    return PollUntil(what, world_.timeout_seconds(), [this] { return IsSettled(); });
  }

  World& world_;
  at::Device device_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collective>> MakeNcclCollective(World& world, at::Device device) {
  RETURN_IF_ERROR(CheckDistinctGpus(world, device));
  auto collective = std::make_unique<NcclCollective>(world, device);
  RETURN_IF_ERROR(collective->Start());
  return collective;
}

}  // namespace drover
