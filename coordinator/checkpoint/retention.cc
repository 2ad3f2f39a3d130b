#include "coordinator/checkpoint/retention.h"

#include <bit>
#include <set>

#include "common/job/phases.h"

namespace drover {

std::vector<int64_t> CheckpointsToRemove(const Job& job, std::span<const int64_t> steps) {
  std::vector<int64_t> removed;
  std::set<int> ages_kept;
  for (int64_t i = 0; i < std::ssize(steps) - job.checkpoint().keep(); ++i) {
    // The oldest of its age stays. Keeping the newest would let none grow old.
    const int age = std::bit_width(static_cast<uint64_t>(steps.back() - steps[i]));
    const bool landmark = ages_kept.insert(age).second || LocateStep(job, steps[i]).is_last_step;
    if (!landmark || !job.checkpoint().keep_older()) removed.push_back(steps[i]);
  }
  return removed;
}

}  // namespace drover
