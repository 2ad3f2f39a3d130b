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
    double seconds = 0;  // For each call.
    double abort_seconds = 10;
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
  absl::Status Join(const ncclUniqueId& id, int rank, int ranks);

  // Returns once an in-place sum is on `stream`.
  absl::Status Enqueue(void* values, size_t count, ncclDataType_t type, cudaStream_t stream);

  // Polls `is_done`, and NCCL for errors.
  absl::Status Wait(const std::function<absl::StatusOr<bool>()>& is_done);

  // Ends the communicator in good order. Every rank must call it, last.
  absl::Status Close();

 private:
  absl::StatusOr<bool> IsSettled() const;
  absl::Status Settle(std::string_view what, ncclResult_t call) const;

  Deadlines deadlines_;
  ncclComm_t handle_ = nullptr;
};

}  // namespace drover
