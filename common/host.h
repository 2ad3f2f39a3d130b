// Facts about the machine that this process runs on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace drover {

std::string HostName();

// The value of an environment variable, or "" if it is not set.
std::string Variable(const char* name);

// When a process began, which tells it from a later one with the same id. Empty if it has ended.
std::string ProcessStart(int pid);

// The ids of this process's children, including those that have ended and not been waited for.
std::vector<int> ChildProcesses();

// 128 random bits from the kernel, in hexadecimal.
std::string RandomToken();

// Takes the same time wherever the two differ.
bool IsSameSecret(const std::string& a, const std::string& b);

// The machine's memory, capped by a container's limit.
int64_t HostMemoryBytes();

// What this process has in memory.
int64_t ResidentBytes();

// The cores that this process may use: its affinity mask, capped by a container's CPU quota.
int UsableCores();

// The NVIDIA GPUs that this process may use, found without loading CUDA.
int VisibleGpus();

}  // namespace drover
