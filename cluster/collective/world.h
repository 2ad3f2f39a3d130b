// A thin wrapper around an MPI communicator, with a timeout on each collective operation but Split.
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

// A group of MPI ranks, with blocking collectives on host memory. Only one thread of a process may
// use any World at a time. A default-constructed World has a single rank.
//
// Every rank must make the same calls in the same order. After a failure, MPI may still write to
// the buffers, so the process must exit without calling Leave.
class World {
 public:
  // Initialises MPI and returns the World of all ranks. Fails unless it has `expected_size` ranks,
  // which catches a launcher without PMIx that starts each task as rank 0 of 1.
  static absl::StatusOr<std::unique_ptr<World>> Join(int expected_size);

  static std::string LibraryVersion();

  // Finalises MPI. No World may be used afterwards.
  static void Leave();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // This rank's index among the ranks on its host, and the number of those ranks.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  // How long an operation waits for the other ranks before it fails.
  double timeout_seconds() const { return timeout_seconds_; }
  void set_timeout_seconds(double seconds) { timeout_seconds_ = seconds; }

  // Replaces `values` with their elementwise sum over all ranks. T is float, double or uint64_t.
  // Returns an error early if `stop` is requested.
  template <typename T>
  absl::Status AllReduceSum(std::span<T> values, const std::stop_token& stop = {});

  // Blocks until every rank has called Barrier.
  absl::Status Barrier();

  // Returns every rank's `text`, in rank order. Each text may have at most 256 bytes.
  absl::StatusOr<std::vector<std::string>> AllGather(std::string_view text);

  // Returns the World of the ranks that pass the same `group`, keeping their order. This call has
  // no timeout, because MPI_Comm_split has no non-blocking version.
  absl::StatusOr<std::unique_ptr<World>> Split(int group);

 private:
  absl::Status FindLocalRanks();

  // The MPI_Comm as an integer (MPI_Comm_c2f), which keeps mpi.h out of this header.
  int handle_ = 0;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  double timeout_seconds_ = 600;
};

}  // namespace drover
