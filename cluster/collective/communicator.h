#pragma once

#include <nccl.h>

#include <functional>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover {

// An NCCL communicator on which every wait has a deadline, because a dead peer may never raise an
// error. It calls nothing but NCCL, so tests can run it against a stand-in. Not thread-safe.
//
// After any failure, only the destructor may be called.
class Communicator {
 public:
  struct Deadlines {
    double seconds = 0;            // For each call.
    double teardown_seconds = 20;  // For Close, and for aborting.
  };

  struct Options {
    // NCCL then returns from Join and Enqueue only when they are done, so those have no deadline
    // here. The variable NCCL_COMM_BLOCKING overrides it.
    bool blocking = false;
    int max_ctas = 0;  // The most thread blocks, and so SMs, for a reduction. 0 leaves it to NCCL.
  };

  static std::string LibraryVersion();

  // One rank makes the id with which all of them Join.
  static absl::StatusOr<ncclUniqueId> NewId();

  explicit Communicator(Deadlines deadlines) : deadlines_(deadlines) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  // Aborts, unless closed. That can itself hang, and is then left behind.
  ~Communicator();

  // Every rank must call it, on the GPU that it is to use.
  absl::Status Join(const ncclUniqueId& id, int rank, int ranks, const Options& options);

  // Returns once an in-place sum is on `stream`.
  absl::Status Enqueue(void* values, size_t count, ncclDataType_t type, cudaStream_t stream);

  // Polls `is_done`, and NCCL for errors.
  absl::Status Wait(const std::function<absl::StatusOr<bool>()>& is_done);

  // Ends the communicator in good order. Every rank must call it, last. That too can hang, and is
  // then left behind, with an error.
  absl::Status Close();

 private:
  Deadlines deadlines_;
  ncclComm_t handle_ = nullptr;
};

}  // namespace drover
