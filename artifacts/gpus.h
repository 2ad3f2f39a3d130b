// The manufacturers' peak figures for common GPUs and networks, for estimates and for MFU. None of
// the figures was measured with Drover.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace drover {

// One model of GPU. Rates are in FLOP/s or bytes a second.
struct Gpu {
  std::string_view name;
  std::string_view device_name;  // A substring of the device name that CUDA reports.
  double bf16_flops = 0;         // Without sparsity, and with fp32 accumulation.
  int64_t bytes = 0;             // The size of its memory.
  double memory_bandwidth = 0;
  double link_bandwidth = 0;  // To the other GPUs of its node, in one direction.
  double fp32_flops = 0;      // Without TF32, which Drover turns off.
};

// GpuByDeviceName takes the first match, so a more specific device_name must come earlier.
inline constexpr std::array<Gpu, 7> kGpus = {{
    {"a100-40", "A100-SXM4-40GB", 312e12, int64_t{40} << 30, 1.55e12, 300e9, 19.5e12},
    {"a100", "A100", 312e12, int64_t{80} << 30, 2.04e12, 300e9, 19.5e12},
    {"h100-pcie", "H100 PCIe", 756e12, int64_t{80} << 30, 2.0e12, 64e9, 51e12},
    {"h100", "H100 80GB", 989e12, int64_t{80} << 30, 3.35e12, 450e9, 67e12},
    {"h200", "H200", 989e12, int64_t{140} << 30, 4.8e12, 450e9, 67e12},
    {"b200", "B200", 2250e12, int64_t{179} << 30, 8e12, 900e9, 75e12},
    {"l40s", "L40S", 362e12, int64_t{45} << 30, 0.864e12, 32e9, 91.6e12},
}};

// Returns the entry of kGpus whose device_name occurs in `description`, or null if there is none.
inline const Gpu* GpuByDeviceName(std::string_view description) {
  for (const Gpu& gpu : kGpus) {
    if (description.find(gpu.device_name) != std::string_view::npos) return &gpu;
  }
  return nullptr;
}

// One kind of network between nodes.
struct Interconnect {
  std::string_view name;
  double bandwidth = 0;  // Bytes a second for a whole node, in one direction.
};

inline constexpr std::array<Interconnect, 6> kInterconnects = {{
    {"ethernet-25", 25e9 / 8},
    {"ethernet-100", 100e9 / 8},
    {"ib-200", 200e9 / 8},
    {"ib-400", 400e9 / 8},
    {"ib-1600", 1600e9 / 8},
    {"ib-3200", 3200e9 / 8},
}};

}  // namespace drover
