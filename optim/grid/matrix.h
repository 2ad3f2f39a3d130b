// What fused kernels see of a tensor. Its element type is a run-time value, on which all lanes
// branch alike: that costs nothing beside the memory traffic, and each kernel is compiled once.
#pragma once

#include <cstdint>

#include "common/floats.h"
#include "optim/grid/grid.h"

// A pack stays in registers only if every loop over it is unrolled.
#ifdef __CUDACC__
#define DROVER_EACH(i) _Pragma("unroll") for (int i = 0; i < kPack; ++i)
#else
#define DROVER_EACH(i) for (int i = 0; i < kPack; ++i)  // NOLINT(bugprone-macro-parentheses)
#endif

namespace drover {

// One pack, widened.
struct Floats {
  float values[kPack];

  DROVER_PORTABLE float& operator[](int i) { return values[i]; }
  DROVER_PORTABLE float operator[](int i) const { return values[i]; }
};

struct Matrix {
  enum class Element : uint8_t { kFloat, kBf16, kFp16 };

  void* data = nullptr;  // Null for an argument that was left out.
  int64_t stride = 0;
  int width = 0;
  Element element = Element::kFloat;

  DROVER_PORTABLE bool defined() const { return data != nullptr; }

  // Elements [offset, offset + size) of the first row, as a matrix of one row.
  DROVER_PORTABLE Matrix Slice(int64_t offset, int size) const {
    return {Address(offset), 0, size, element};
  }

  // The pack that starts at `column`. What lies beyond the row reads as `fill`, and is not stored.
  DROVER_PORTABLE Floats Load(int64_t row, int column, float fill = 0) const {
    const void* from = Address((row * stride) + column);
    if (element == Element::kFloat) {
      const Raw<float> raw = Read<float>(from, width - column);
      return Convert(raw, width - column, fill, [](float x) { return x; });
    }
    const Raw<uint16_t> raw = Read<uint16_t>(from, width - column);
    return element == Element::kBf16
               ? Convert(raw, width - column, fill, [](uint16_t x) { return FromBf16(x); })
               : Convert(raw, width - column, fill, [](uint16_t x) { return FromFp16(x); });
  }

  DROVER_PORTABLE void Store(int64_t row, int column, const Floats& pack) const {
    void* to = Address((row * stride) + column);
    if (element == Element::kFloat) {
      Write<float>(to, width - column, pack, [](float x) { return x; });
    } else if (element == Element::kBf16) {
      Write<uint16_t>(to, width - column, pack, [](float x) { return ToBf16(x); });
    } else {
      Write<uint16_t>(to, width - column, pack, [](float x) { return ToFp16(x); });
    }
  }

  // Calls function(column) for this lane's packs of a row that its team shares.
  template <typename Team, typename Function>
  DROVER_PORTABLE void ForOwnPacks(const Team& team, const Function& function) const {
    for (int column = kPack * team.lane(); column < width; column += kPack * team.lanes()) {
      function(column);
    }
  }

  // Whether a pack at `address`, with `left` elements to the end of its row, can move as vectors.
  static DROVER_PORTABLE bool MovesWhole(const void* address, int left) {
    return left >= kPack && reinterpret_cast<uintptr_t>(address) % 16 == 0;
  }

 private:
  template <typename T>
  struct alignas(16) Raw {
    T values[kPack];
  };

  DROVER_PORTABLE void* Address(int64_t offset) const {
    return static_cast<char*>(data) + (offset * (element == Element::kFloat ? 4 : 2));
  }

  template <typename T>
  static DROVER_PORTABLE Raw<T> Read(const void* from, int left) {
    if (MovesWhole(from, left)) return *static_cast<const Raw<T>*>(from);
    Raw<T> raw;
    DROVER_EACH(i) raw.values[i] = i < left ? static_cast<const T*>(from)[i] : T{};
    return raw;
  }

  template <typename T, typename Widen>
  static DROVER_PORTABLE Floats Convert(const Raw<T>& raw, int left, float fill,
                                        const Widen& widen) {
    Floats pack;
    DROVER_EACH(i) pack[i] = i < left ? widen(raw.values[i]) : fill;
    return pack;
  }

  template <typename T, typename Narrow>
  static DROVER_PORTABLE void Write(void* to, int left, const Floats& pack, const Narrow& narrow) {
    Raw<T> raw;
    DROVER_EACH(i) raw.values[i] = narrow(pack[i]);
    if (MovesWhole(to, left)) {
      *static_cast<Raw<T>*>(to) = raw;
      return;
    }
    DROVER_EACH(i) {
      if (i < left) static_cast<T*>(to)[i] = raw.values[i];
    }
  }
};

}  // namespace drover
