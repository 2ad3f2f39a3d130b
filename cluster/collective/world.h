#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// The MPI ranks of one job, and operations on host memory among them. All of a process's
// worlds together may be used by one thread at a time.
//
// Every rank must make the same calls in the same order. After a failure, MPI may still write to
// the buffers, so the process must exit without calling Leave.
class World {
 public:
  // Starts MPI. Refuses a world that is not `expected_size` ranks, as when a launcher without PMIx
  // starts each task as rank 0 of 1.
  static absl::StatusOr<std::unique_ptr<World>> Join(int expected_size);

  static std::string LibraryVersion();

  // Ends MPI.
  static void Leave();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Among the ranks on this host.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  // How long an operation waits for the other ranks.
  double timeout_seconds() const { return timeout_seconds_; }
  void set_timeout_seconds(double seconds) { timeout_seconds_ = seconds; }

  // Replaces `values` with their sums over all ranks. T is float, double or uint64_t. It
  // fails early on `stop`.
  template <typename T>
  absl::Status Sum(std::span<T> values, const std::stop_token& stop = {});

  // Returns once every rank has called it.
  absl::Status Barrier();

  // Every rank's `text`, by rank. At most 256 bytes each.
  absl::StatusOr<std::vector<std::string>> Gather(std::string_view text);

  // The ranks that give the same `group`, in their order here. MPI offers no deadline for this.
  absl::StatusOr<std::unique_ptr<World>> Split(int group);

 private:
  absl::Status FindNeighbours();

  int handle_ = 0;  // The communicator, as MPI gives it to Fortran.
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  double timeout_seconds_ = 600;
};

}  // namespace drover
