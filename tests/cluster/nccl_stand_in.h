// A fake NCCL for tests. It implements NCCL's functions, moves no data, and can be told to be slow,
// to fail or to hang.
#pragma once

#include <nccl.h>

#include <atomic>
#include <string>
#include <vector>

namespace drover {

// The fake's settings, followed by its record of what was called.
struct NcclStandIn {
  // How many polls each call stays in progress for. If negative, calls never complete.
  int polls_to_settle = 0;
  ncclResult_t asynchronous_error = ncclSuccess;
  std::atomic<bool> abort_hangs = false;
  std::atomic<bool> destroy_hangs = false;

  std::vector<std::string> calls;  // The names of the calls so far, except polls and aborts.
  std::atomic<int> aborts = 0;
  std::atomic<int> destroys = 0;
  ncclConfig_t config{};
  int polls_left = 0;
  int broken_contracts = 0;  // Counts calls made while another was still in progress.
};

// The state that the fake's functions use. A test sets it before calling any of them.
inline NcclStandIn* nccl_stand_in = nullptr;

}  // namespace drover
