// Queries about this machine and this process, and random tokens for authentication.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

std::string HostName();

// Returns the value of an environment variable, or "" if it is not set.
std::string GetEnv(const char* name);

// Returns the names of the environment variables that start with `prefix`.
std::vector<std::string> EnvNamesWithPrefix(std::string_view prefix);

// Returns the start time of process `pid` as /proc gives it, which distinguishes it from a later
// process with the same id. Returns "" if the process has ended.
std::string ProcessStartTime(int pid);

// Returns the ids of this process's children, including zombies.
std::vector<int> ChildProcesses();

// Returns 128 random bits from the kernel, in hexadecimal.
std::string RandomToken();

// Compares two secrets in constant time, so that timing does not reveal where they differ.
bool IsSameSecret(const std::string& a, const std::string& b);

// Returns the machine's physical memory in bytes, capped by this process's cgroups.
int64_t HostMemoryBytes();

// Returns this process's resident set size in bytes.
int64_t ResidentBytes();

// Returns the number of cores in this process's affinity mask, capped by its cgroups' CPU quota.
int UsableCores();

// Returns the number of NVIDIA GPUs that this process may use, without loading CUDA.
int VisibleGpus();

}  // namespace drover
