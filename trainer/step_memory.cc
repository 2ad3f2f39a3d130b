#include "trainer/step_memory.h"

#include <sys/resource.h>

#include <algorithm>

#include "common/console.h"
#include "common/host.h"
#include "common/job/heads.h"
#include "common/ranges.h"

namespace drover {
namespace {

constexpr int64_t kStepsHeld = 5;      // The one in training, and those that are prefetched.
constexpr int64_t kPackedBytes = 16;   // Of a token in a Batch.
constexpr int64_t kUnpackedBytes = 4;  // Of a token in an Example, while its step is packed.

}  // namespace

absl::Status CheckStepsFit(const Job& job, int64_t resume_step, int workers, int64_t bytes) {
  // A task's examples are mostly far below the length, so it says little about their size.
  if (HasTaskHead(job.model())) return absl::OkStatus();
  int64_t last_step = 0;
  for (int i = 0; i < job.phases_size(); ++i) {
    const Phase& phase = job.phases(i);
    last_step += phase.steps();
    const auto held = std::min<int64_t>({kStepsHeld, phase.steps(), last_step - resume_step});
    const int64_t tokens = CeilDiv(phase.global_batch(), workers) * phase.length();
    const int64_t needed = tokens * ((held * kPackedBytes) + kUnpackedBytes);
    if (held <= 0 || needed <= bytes) continue;
    return BadInput(
        "phases.%d.global_batch is %d, so each worker would run out of memory: its examples take "
        "about %s, and it has %s. %s",
        i, phase.global_batch(), HumanBytes(needed), HumanBytes(bytes), kStepMemoryRemedy);
  }
  return absl::OkStatus();
}

int64_t HostBytesPerWorker(int local_workers) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, HostMemoryBytes() / local_workers));
}

}  // namespace drover
