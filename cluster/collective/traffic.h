// Finds which network carries a node's collectives, from Linux's counters of bytes sent. NCCL and
// MPI fall back to TCP silently, and have no call that tells which transport they chose.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/files.h"

namespace drover {

// A snapshot of the bytes that this node has sent, by network device.
struct Traffic {
  // This includes IP over InfiniBand, and excludes the loopback interface.
  std::map<std::string, int64_t> sockets;
  std::map<std::string, int64_t> rdma;
  bool has_fabric = false;  // Whether there is an active InfiniBand, RoCE, EFA or Slingshot port.
};

// Reads the counters in /proc and /sys under `root`. A counter that cannot be read counts as 0.
Traffic ReadTraffic(const Path& root = "/");

// The network that carried a collective's traffic.
struct Transport {
  std::string name;                 // A description for the user, such as "RDMA on mlx5_0, mlx5_1".
  bool leaves_fabric_idle = false;  // Whether TCP was used although the node has a fabric.
};

// Returns the network that sent about `bytes` bytes from this node between the two snapshots.
Transport IdentifyTransport(const Traffic& before, const Traffic& after, int64_t bytes);

inline constexpr const char* kIdleFabricAdvice =
    "the traffic went over TCP, although a faster fabric is present. For InfiniBand or RoCE, check "
    "NCCL_IB_DISABLE, NCCL_IB_HCA, UCX_TLS and `ulimit -l`, and that the nodes and any container "
    "have libibverbs. For EFA or Slingshot, check that the "
    "site's NCCL plug-in (aws-ofi-nccl) is on LD_LIBRARY_PATH. NCCL_DEBUG=INFO shows the cause.";

}  // namespace drover
