#include "cluster/collective/communicator.h"

#include <utility>

#include "cluster/collective/deadline.h"

namespace drover {
namespace {

absl::Status Check(ncclResult_t code, ncclComm_t handle) {
  if (code == ncclSuccess || code == ncclInProgress) return absl::OkStatus();
  return Failure("NCCL: %s. %s Set NCCL_DEBUG=INFO for more.", ncclGetErrorString(code),
                 ncclGetLastError(handle));
}

absl::StatusOr<bool> IsCallComplete(ncclComm_t handle) {
  ncclResult_t state = ncclSuccess;
  RETURN_IF_ERROR(Check(ncclCommGetAsyncError(handle, &state), handle));
  RETURN_IF_ERROR(Check(state, handle));
  return state == ncclSuccess;
}

// Waits until the non-blocking NCCL call that returned `call` is complete. Until then, NCCL allows
// no other call on the communicator and no work on the stream.
absl::Status WaitForCall(std::string_view what, ncclResult_t call, ncclComm_t handle,
                         double seconds) {
  RETURN_IF_ERROR(Annotate(Check(call, handle), what));
  return PollUntil(what, seconds, [&] { return IsCallComplete(handle); });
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
  RunWithTimeout("aborting NCCL", deadlines_.teardown_seconds, [handle = handle_] {
    return Check(ncclCommAbort(handle), nullptr);
  }).IgnoreError();
}

absl::Status Communicator::Join(const ncclUniqueId& id, int rank, int ranks,
                                const Options& options) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = options.blocking ? 1 : 0;
  if (options.max_ctas > 0) config.maxCTAs = options.max_ctas;
  const ncclResult_t call = ncclCommInitRankConfig(&handle_, ranks, id, rank, &config);
  return WaitForCall("starting NCCL", call, handle_, deadlines_.seconds);
}

absl::Status Communicator::Enqueue(void* values, size_t count, ncclDataType_t type,
                                   cudaStream_t stream) {
  return WaitForCall("enqueueing an NCCL all-reduce",
                     ncclAllReduce(values, values, count, type, ncclSum, handle_, stream), handle_,
                     deadlines_.seconds);
}

absl::Status Communicator::Wait(const std::function<absl::StatusOr<bool>()>& is_done) {
  return PollUntil("an NCCL all-reduce", deadlines_.seconds, [&]() -> absl::StatusOr<bool> {
    // Check for errors after `is_done`, because an NCCL kernel that fails also finishes, and would
    // otherwise look like a success.
    ASSIGN_OR_RETURN(const bool done, is_done());
    RETURN_IF_ERROR(IsCallComplete(handle_).status());
    return done;
  });
}

absl::Status Communicator::Close() {
  const Deadlines deadlines = deadlines_;
  // ncclCommDestroy blocks even on a non-blocking communicator.
  return RunWithTimeout("shutting NCCL down", deadlines.teardown_seconds,
                        [=, handle = std::exchange(handle_, nullptr)] {
                          RETURN_IF_ERROR(WaitForCall("ending NCCL", ncclCommFinalize(handle),
                                                      handle, deadlines.seconds));
                          return Check(ncclCommDestroy(handle), nullptr);
                        });
}

}  // namespace drover
