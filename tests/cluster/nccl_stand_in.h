// A library with NCCL's own interface that moves no data, and misbehaves as it is told to.
#pragma once

#include <nccl.h>

#include <atomic>
#include <string>
#include <vector>

namespace drover {

struct NcclStandIn {
  // How many polls each call stays in progress for. Negative: for ever.
  int polls_to_settle = 0;
  ncclResult_t asynchronous_error = ncclSuccess;
  std::atomic<bool> abort_hangs = false;
  std::atomic<bool> destroy_hangs = false;

  std::vector<std::string> calls;  // But for polls and aborts.
  std::atomic<int> aborts = 0;
  std::atomic<int> destroys = 0;
  ncclConfig_t config{};
  int polls_left = 0;
  int broken_contracts = 0;  // Calls before the last one settled.
};

// What the library's functions act on.
inline NcclStandIn* nccl_stand_in = nullptr;

}  // namespace drover
