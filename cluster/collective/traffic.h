// Finds out what carries a node's collectives, from the kernel's counters of bytes sent. NCCL and
// MPI fall back to TCP without a word, and have no call that says what they chose.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/files.h"

namespace drover {

// Bytes sent so far, by device.
struct Traffic {
  std::map<std::string, int64_t> sockets;  // Also TCP over InfiniBand. Without loopback.
  std::map<std::string, int64_t> rdma;
  bool has_infiniband = false;  // An active port.
};

// From /proc and /sys under `root`. What cannot be read counts as nothing.
Traffic ReadTraffic(const Path& root = "/");

struct Transport {
  std::string name;  // Such as "RDMA on mlx5_0, mlx5_1".
  bool leaves_infiniband_idle = false;
};

// What carried about `bytes` away from this node between two readings.
Transport IdentifyTransport(const Traffic& before, const Traffic& after, int64_t bytes);

inline constexpr const char* kIdleInfinibandAdvice =
    "InfiniBand is present, but the traffic went over TCP. Check NCCL_IB_DISABLE, NCCL_IB_HCA, "
    "UCX_TLS and `ulimit -l`, and that libibverbs is installed on the nodes.";

}  // namespace drover
