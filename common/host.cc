#include "common/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/ranges.h"

namespace drover {

std::string HostName() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

int UsableCores() {
  cpu_set_t mask;
  int64_t cores = ::sched_getaffinity(0, sizeof(mask), &mask) == 0
                      ? CPU_COUNT(&mask)
                      : ::sysconf(_SC_NPROCESSORS_ONLN);
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, CeilDiv(quota, period));
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int VisibleGpus() {
  int present = 0;
  for (const Path& device : ListFolder("/dev").value_or(std::vector<Path>())) {
    std::string_view name = device.native();
    int index = 0;
    if (absl::ConsumePrefix(&name, "/dev/nvidia") && absl::SimpleAtoi(name, &index)) ++present;
  }
  const char* selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection == nullptr || present == 0) return present;
  const std::vector<std::string_view> names = absl::StrSplit(selection, ',', absl::SkipEmpty());
  return static_cast<int>(std::ranges::find(names, "-1") - names.begin());
}

}  // namespace drover
