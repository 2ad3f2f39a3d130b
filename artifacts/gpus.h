// Makers' figures for common GPUs and networks. None was measured by Drover.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace drover {

struct Gpu {
  std::string_view name;
  std::string_view device_name;  // Part of what CUDA calls it.
  double bf16_flops = 0;         // Dense, with fp32 sums.
  int64_t bytes = 0;
  double memory_bandwidth = 0;  // In bytes a second, as below.
  double link_bandwidth = 0;    // To the other GPUs of its node, one way.
  double fp32_flops = 0;        // Without TF32, which Drover turns off.
};

// The first whose device_name fits is chosen, so a more specific one comes earlier.
inline constexpr std::array<Gpu, 7> kGpus = {{
    {"a100-40", "A100-SXM4-40GB", 312e12, int64_t{40} << 30, 1.55e12, 300e9, 19.5e12},
    {"a100", "A100", 312e12, int64_t{80} << 30, 2.04e12, 300e9, 19.5e12},
    {"h100-pcie", "H100 PCIe", 756e12, int64_t{80} << 30, 2.0e12, 64e9, 51e12},
    {"h100", "H100 80GB", 989e12, int64_t{80} << 30, 3.35e12, 450e9, 67e12},
    {"h200", "H200", 989e12, int64_t{140} << 30, 4.8e12, 450e9, 67e12},
    {"b200", "B200", 2250e12, int64_t{179} << 30, 8e12, 900e9, 75e12},
    {"l40s", "L40S", 362e12, int64_t{45} << 30, 0.864e12, 32e9, 91.6e12},
}};

// Null if it is none of them.
inline const Gpu* GpuByDeviceName(std::string_view description) {
  for (const Gpu& gpu : kGpus) {
    if (description.find(gpu.device_name) != std::string_view::npos) return &gpu;
  }
  return nullptr;
}

struct Interconnect {
  std::string_view name;
  double bandwidth = 0;  // Of a whole node, one way, in bytes a second.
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
