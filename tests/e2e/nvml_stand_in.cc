// Stands in for libnvidia-ml.so.1, with one hot GPU that has the emulated GPU's address. With
// NVML_HANGS set, reading its temperature never ends, as on a GPU that has fallen off the bus.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** /*gpu*/) {
  return std::string_view(address) == "emulated" ? 0 : kNotFound;
}

int nvmlDeviceGetTemperature(void* /*gpu*/, int /*sensor*/, uint32_t* celsius) {
  while (std::getenv("NVML_HANGS") != nullptr) ::pause();
  *celsius = 88;
  return 0;
}

// Clock 1 is the cores'.
int nvmlDeviceGetClockInfo(void* /*gpu*/, int clock, uint32_t* megahertz) {
  *megahertz = 1410;
  return clock == 1 ? 0 : kNotSupported;
}

// Kind 1 is the uncorrected errors.
int nvmlDeviceGetTotalEccErrors(void* /*gpu*/, int kind, int /*counter*/, uint64_t* count) {
  *count = kind == 1 ? 2 : 17;
  return 0;
}

int nvmlDeviceGetUtilizationRates(void* /*gpu*/, uint32_t* cores_and_memory) {
  cores_and_memory[0] = 97;
  cores_and_memory[1] = 40;
  return 0;
}

// The bits are those of application clocks and of a thermal slowdown.
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*gpu*/, uint64_t* reasons) {
  *reasons = 0x22;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
