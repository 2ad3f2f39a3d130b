#include "trainer/gpu_monitor.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "common/clock.h"

namespace drover {
namespace {

constexpr double kSecondsBetweenReadings = 5;

// These values are from nvml.h. The library comes with the driver, and is loaded at run time.
constexpr int kNvmlGpuSensor = 0;
constexpr int kNvmlSmClock = 1;
constexpr int kNvmlMemoryClock = 2;
constexpr int kNvmlCorrectedErrors = 0;
constexpr int kNvmlUncorrectedErrors = 1;
constexpr int kNvmlSinceDriverLoad = 0;
// The bits of nvmlClocksThrottleReasons that mean a slowdown. The others mean an idle GPU, or
// clocks that an administrator has set.
constexpr std::array<std::pair<uint64_t, const char*>, 3> kThrottleReasons = {
    {{0x04 | 0x80, "power"}, {0x20 | 0x40, "thermal"}, {0x08, "hardware"}}};

// Calls NVML's function `name`, and returns whether it exists and succeeded.
template <typename... Arguments>
bool CallNvml(const char* name, Arguments... arguments) {
  static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : ::dlsym(library, name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// A reading that the GPU does not support, such as errors without ECC, is left unset.
GpuReadings ReadGpu(void* gpu) {
  GpuReadings readings;
  uint32_t value = 0;
  uint64_t count = 0;
  if (CallNvml("nvmlDeviceGetTemperature", gpu, kNvmlGpuSensor, &value)) {
    readings.set_temperature_celsius(value);
  }
  if (CallNvml("nvmlDeviceGetClockInfo", gpu, kNvmlSmClock, &value)) {
    readings.set_sm_clock_hertz(1e6 * value);
  }
  if (CallNvml("nvmlDeviceGetClockInfo", gpu, kNvmlMemoryClock, &value)) {
    readings.set_memory_clock_hertz(1e6 * value);
  }
  constexpr const char* kGetErrors = "nvmlDeviceGetTotalEccErrors";
  if (CallNvml(kGetErrors, gpu, kNvmlCorrectedErrors, kNvmlSinceDriverLoad, &count)) {
    readings.set_corrected_errors(count);
  }
  if (CallNvml(kGetErrors, gpu, kNvmlUncorrectedErrors, kNvmlSinceDriverLoad, &count)) {
    readings.set_uncorrected_errors(count);
  }
  // The percentages of time in which the cores and the memory were busy.
  if (std::array<uint32_t, 2> busy{}; CallNvml("nvmlDeviceGetUtilizationRates", gpu, busy.data())) {
    readings.set_utilization(busy[0] / 100.0);
  }
  if (uint64_t bits = 0; CallNvml("nvmlDeviceGetCurrentClocksThrottleReasons", gpu, &bits)) {
    for (const auto& [mask, reason] : kThrottleReasons) {
      if ((bits & mask) != 0) readings.add_throttled_by(reason);
    }
  }
  return readings;
}

struct LatestReadings {
  std::mutex mutex;
  std::optional<GpuReadings> readings;
};

}  // namespace

CoordinatorClient::Gauge MonitorGpu(const std::string& pci_address) {
  const auto latest = std::make_shared<LatestReadings>();
  // The thread is detached, so that a call that hangs cannot keep the worker from exiting.
  std::thread([pci_address, shared = std::weak_ptr(latest)] {
    void* gpu = nullptr;
    if (!CallNvml("nvmlInit_v2") ||
        !CallNvml("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &gpu)) {
      return;
    }
    for (; !shared.expired(); SleepFor(kSecondsBetweenReadings)) {
      GpuReadings readings = ReadGpu(gpu);
      if (const auto target = shared.lock()) {
        const std::scoped_lock lock(target->mutex);
        target->readings = std::move(readings);
      }
    }
  }).detach();
  return [latest](Heartbeat& heartbeat) {
    const std::scoped_lock lock(latest->mutex);
    if (latest->readings) *heartbeat.mutable_gpu() = *latest->readings;
  };
}

}  // namespace drover
