// Reads a GPU's temperature, clocks, throttling, memory errors and utilisation from NVML.
#pragma once

#include <string>

#include "trainer/coordinator_client.h"

namespace drover {

// Starts a thread that reads the GPU at `pci_address` every few seconds, and returns a gauge that
// adds the latest readings to a heartbeat. The gauge adds none if NVML is not installed or does not
// know the GPU. It never blocks, even if NVML hangs on a broken GPU.
CoordinatorClient::Gauge MonitorGpu(const std::string& pci_address);

}  // namespace drover
