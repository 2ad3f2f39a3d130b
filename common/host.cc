#include "common/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <random>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/cgroup.h"
#include "common/files.h"

namespace drover {
namespace {

enum StatField : uint8_t { kState = 0, kParent = 1, kStartTime = 19 };

// Returns the fields of /proc/PID/stat after the program's name, or none if there is no such
// process.
std::vector<std::string> ReadStat(int pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  if (fields.size() <= kStartTime) fields.clear();
  return fields;
}

// Returns whether an entry of CUDA_VISIBLE_DEVICES names a GPU, by index or by UUID.
bool NamesGpu(std::string_view entry) {
  int index = 0;
  return entry.starts_with("GPU-") || entry.starts_with("MIG-") ||
         (absl::SimpleAtoi(entry, &index) && index >= 0);
}

}  // namespace

std::string HostName() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string GetEnv(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> EnvNamesWithPrefix(std::string_view prefix) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with(prefix)) names.emplace_back(variable.substr(0, variable.find('=')));
  }
  return names;
}

std::string ProcessStartTime(int pid) {
  const std::vector<std::string> stat = ReadStat(pid);
  return stat.empty() || stat[kState] == "Z" ? "" : stat[kStartTime];
}

std::vector<int> ChildProcesses() {
  std::vector<int> children;
  for (const Path& entry : ListFolder("/proc").value_or(std::vector<Path>())) {
    int pid = 0;
    if (!absl::SimpleAtoi(entry.filename().string(), &pid)) continue;
    const std::vector<std::string> stat = ReadStat(pid);
    if (!stat.empty() && stat[kParent] == std::to_string(::getpid())) children.push_back(pid);
  }
  return children;
}

std::string RandomToken() {
  std::random_device source("/dev/urandom");
  return absl::StrFormat("%08x%08x%08x%08x", source(), source(), source(), source());
}

bool IsSameSecret(const std::string& a, const std::string& b) {
  if (a.size() != b.size()) return false;
  int difference = 0;
  for (size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

int64_t HostMemoryBytes() {
  const int64_t physical = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min(physical, ReadCgroupLimits().memory_bytes);
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

int UsableCores() {
  cpu_set_t mask;
  const int64_t cores = ::sched_getaffinity(0, sizeof(mask), &mask) == 0
                            ? CPU_COUNT(&mask)
                            : ::sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::clamp<int64_t>(cores, 1, ReadCgroupLimits().cores));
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
  // CUDA stops at the first entry that names no GPU, such as -1, "none" or Slurm's "NoDevFiles".
  return static_cast<int>(std::ranges::find_if_not(names, NamesGpu) - names.begin());
}

}  // namespace drover
