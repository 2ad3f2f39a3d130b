#include "common/cpu_affinity.h"

#include <sched.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/files.h"

namespace drover {
namespace {

// A GPU worker keeps about this many threads busy: the step, the loader, NCCL's proxy and a save.
constexpr int64_t kCoresPerGpuWorker = 4;

bool IsInCoreList(int core, std::string_view list) {
  for (const std::string_view range : absl::StrSplit(list, ',')) {
    const std::vector<std::string_view> ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (absl::SimpleAtoi(ends.front(), &first) && absl::SimpleAtoi(ends.back(), &last) &&
        first <= core && core <= last) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<int> AllowedCores() {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  ::sched_getaffinity(0, sizeof(mask), &mask);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

std::vector<int> ChooseNearbyCores(std::string_view nearby, const CoreDemand& demand) {
  std::vector<int> cores;
  std::ranges::copy_if(demand.allowed, std::back_inserter(cores),
                       [&](int core) { return IsInCoreList(core, nearby); });
  const int64_t each =
      std::clamp<int64_t>(std::ssize(demand.allowed) / demand.workers, 1, kCoresPerGpuWorker);
  if (std::ssize(cores) < each * demand.nearby_workers) return {};
  return cores;
}

void BindToCores(const std::vector<int>& cores) {
  if (cores.empty()) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  for (const Path& thread : ListFolder("/proc/self/task").value_or(std::vector<Path>())) {
    ::sched_setaffinity(std::stoi(thread.filename()), sizeof(mask), &mask);
  }
}

}  // namespace drover
