// A wrapper around ncclComm_t that adds timeouts.
#pragma once

#include <nccl.h>

#include <functional>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover {

// An NCCL communicator on which every wait has a deadline, because NCCL may never report a dead
// peer. It calls only NCCL, not CUDA, so tests can link it against a fake NCCL. Not thread-safe.
//
// After any failure, only the destructor may be called.
class Communicator {
 public:
  struct Deadlines {
    double seconds = 0;            // The timeout of each NCCL operation.
    double teardown_seconds = 20;  // The timeout of Close, and of the destructor's abort.
  };

  struct Options {
    // Whether to create a blocking communicator. NCCL's calls in Join and Enqueue then return only
    // when they are done, so the deadlines do not cover them. NCCL_COMM_BLOCKING overrides this.
    bool blocking = false;
    // The most thread blocks, and so SMs, that an all-reduce may use. 0 lets NCCL choose.
    int max_ctas = 0;
  };

  static std::string LibraryVersion();

  // Creates the id that every rank passes to Join. One rank calls this and shares the result.
  static absl::StatusOr<ncclUniqueId> NewId();

  explicit Communicator(Deadlines deadlines) : deadlines_(deadlines) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  // Aborts the communicator unless Close was called. An abort that hangs is abandoned on a detached
  // thread.
  ~Communicator();

  // Initialises the communicator. Every rank must call it, with its own GPU as the current device.
  absl::Status Join(const ncclUniqueId& id, int rank, int ranks, const Options& options);

  // Queues an in-place all-reduce of `count` elements on `stream`, and returns once it is queued.
  absl::Status Enqueue(void* values, size_t count, ncclDataType_t type, cudaStream_t stream);

  // Blocks until `is_done` returns true. Fails if NCCL reports an error or the deadline passes.
  absl::Status Wait(const std::function<absl::StatusOr<bool>()>& is_done);

  // Finalises and destroys the communicator. Every rank must call it, as its last call. A shutdown
  // that hangs is abandoned on a detached thread, and Close returns an error.
  absl::Status Close();

 private:
  Deadlines deadlines_;
  ncclComm_t handle_ = nullptr;
};

}  // namespace drover
