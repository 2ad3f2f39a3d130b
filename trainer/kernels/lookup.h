#pragma once

#include <span>

#include "device/compute.h"

namespace drover {

// An embedding table, and which of its rows to take.
struct Lookup {
  at::Tensor table;    // fp32 [entries, width].
  at::Tensor indices;  // int32 [rows].
};

// Sets the fp32 [rows, width] `sum` to the total of two or three lookups. `scratch` is like `sum`,
// and may be overwritten.
void SumLookups(const Compute& compute, std::span<const Lookup> lookups, const at::Tensor& scratch,
                const at::Tensor& sum);

}  // namespace drover
