#include "cluster/collective/communicator.h"

#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>

#include "cluster/collective/deadline.h"

namespace drover {
namespace {

absl::Status Check(ncclResult_t code, ncclComm_t handle) {
  if (code == ncclSuccess || code == ncclInProgress) return absl::OkStatus();
  return Failure("NCCL: %s. %s Set NCCL_DEBUG=INFO for more.", ncclGetErrorString(code),
                 ncclGetLastError(handle));
}

}  // namespace

std::string Communicator::LibraryVersion() {
  int code = 0;
  ncclGetVersion(&code);
  return absl::StrFormat("NCCL %d.%d.%d", code / 10000, code / 100 % 100, code % 100);
}

absl::StatusOr<ncclUniqueId> Communicator::NewId() {
  ncclUniqueId id{};
  RETURN_IF_ERROR(Check(ncclGetUniqueId(&id), nullptr));
  return id;
}

Communicator::~Communicator() {
  if (handle_ == nullptr) return;
  std::packaged_task<void()> abort([handle = handle_] { ncclCommAbort(handle); });
  const std::future<void> aborted = abort.get_future();
  std::thread(std::move(abort)).detach();
  aborted.wait_for(std::chrono::duration<double>(deadlines_.abort_seconds));
}

absl::Status Communicator::Join(const ncclUniqueId& id, int rank, int ranks) {
  if (const char* forced = std::getenv("NCCL_COMM_BLOCKING"); forced && *forced == '1') {
    return BadInput("NCCL_COMM_BLOCKING is 1, with which a dead peer hangs the job. Unset it.");
  }
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return Settle("starting NCCL", ncclCommInitRankConfig(&handle_, ranks, id, rank, &config));
}

absl::Status Communicator::Enqueue(void* values, size_t count, ncclDataType_t type,
                                   cudaStream_t stream) {
  return Settle("enqueueing an NCCL allreduce",
                ncclAllReduce(values, values, count, type, ncclSum, handle_, stream));
}

absl::Status Communicator::Wait(const std::function<absl::StatusOr<bool>()>& is_done) {
  return PollUntil("an NCCL allreduce", deadlines_.seconds, [&]() -> absl::StatusOr<bool> {
    // In this order, as a kernel that gives up ends too.
    ASSIGN_OR_RETURN(const bool done, is_done());
    RETURN_IF_ERROR(IsSettled().status());
    return done;
  });
}

absl::Status Communicator::Close() {
  RETURN_IF_ERROR(Settle("ending NCCL", ncclCommFinalize(handle_)));
  return Check(ncclCommDestroy(std::exchange(handle_, nullptr)), nullptr);
}

absl::StatusOr<bool> Communicator::IsSettled() const {
  ncclResult_t state = ncclSuccess;
  RETURN_IF_ERROR(Check(ncclCommGetAsyncError(handle_, &state), handle_));
  RETURN_IF_ERROR(Check(state, handle_));
  return state == ncclSuccess;
}

// No other NCCL call, and nothing on the stream, may come before a call has settled.
absl::Status Communicator::Settle(std::string_view what, ncclResult_t call) const {
  RETURN_IF_ERROR(Annotate(Check(call, handle_), what));
  return PollUntil(what, deadlines_.seconds, [this] { return IsSettled(); });
}

}  // namespace drover
