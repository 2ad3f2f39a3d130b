// What fused kernels see of a tensor. A kernel takes the type of its matrices as a template
// argument, which is one of two kinds:
//
//   PackedMatrix<T>   rows of whole, aligned packs of T, as in every published model. A load is one
//                     instruction with no branch, so a thread can have several in flight.
//   Matrix            any element type, width and alignment. It is slower.
//
// Both load in two steps: Fetch starts to read a Pack, and Widen waits for it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "device/dry_run.h"
#include "device/grid.h"

namespace drover {

// In a dry run, counts an access to memory, which must then be left out.
DROVER_PORTABLE bool IsOnlyCounted([[maybe_unused]] int bytes) {
#ifndef __CUDACC__
  if (DryRun* const dry_run = DryRun::Active()) {
    dry_run->bytes += bytes;
    return true;
  }
#endif
  return false;
}

// The 16-bit element types. A 32-bit word holds two elements, the first in its low half.
struct Bf16 {
  uint16_t bits;

  static DROVER_PORTABLE float Widen(uint16_t x) { return FromBf16(x); }
  static DROVER_PORTABLE uint32_t Narrow(float low, float high) { return ToBf16Pair(low, high); }
};
struct Fp16 {
  uint16_t bits;

  static DROVER_PORTABLE float Widen(uint16_t x) { return FromFp16(x); }
  static DROVER_PORTABLE uint32_t Narrow(float low, float high) { return ToFp16Pair(low, high); }
};

struct Matrix {
  enum class Element : uint8_t { kFloat, kBf16, kFp16 };
  using Pack = Floats;
  static constexpr int kPacksInFlight = 2;

  void* data = nullptr;  // Null for an argument that was left out.
  int64_t stride = 0;
  int width = 0;
  Element element = Element::kFloat;

  DROVER_PORTABLE bool defined() const { return data != nullptr; }

  // Whether `column`, of a pack that starts within the row, is within it too.
  DROVER_PORTABLE bool Has(int column) const { return column < width; }

  // Elements [offset, offset + size) of the first row, as a matrix of one row.
  DROVER_PORTABLE Matrix Slice(int64_t offset, int size) const {
    return {Address(offset), 0, size, element};
  }

  // What lies beyond the row reads as 0, and is not stored.
  DROVER_PORTABLE Pack Fetch(int64_t row, int column) const;
  DROVER_PORTABLE void Store(int64_t row, int column, const Floats& values) const;

  static DROVER_PORTABLE Floats Widen(const Pack& pack) { return pack; }
  DROVER_PORTABLE Floats Load(int64_t row, int column) const { return Fetch(row, column); }

  // What storing `values` and loading them again would give.
  DROVER_PORTABLE Floats Round(const Floats& values) const;

  // Whether the pack that starts there is whole and aligned.
  DROVER_PORTABLE bool IsPacked(int64_t row, int column) const {
    return column + kPack <= width &&
           reinterpret_cast<uintptr_t>(Address((row * stride) + column)) % 16 == 0;
  }

 private:
  DROVER_PORTABLE int element_bytes() const { return element == Element::kFloat ? 4 : 2; }
  DROVER_PORTABLE void* Address(int64_t offset) const {
    return static_cast<char*>(data) + (offset * element_bytes());
  }
};

template <typename T>
class PackedMatrix {
 public:
  struct alignas(16) Pack {
    uint32_t words[kPack * sizeof(T) / 4];
  };

  // How many packs of each operand a thread should fetch before it uses the first: 64 bytes.
  static constexpr int kPacksInFlight = 64 / sizeof(Pack);

  // `matrix` must be of T, and packed throughout.
  DROVER_EVERYWHERE PackedMatrix(const Matrix& matrix = {})  // NOLINT(google-explicit-constructor)
      : width(matrix.width), data_(static_cast<T*>(matrix.data)), stride_(matrix.stride) {}

  DROVER_PORTABLE bool defined() const { return data_ != nullptr; }
  static DROVER_PORTABLE bool Has(int /*column*/) { return true; }

  DROVER_PORTABLE Pack Fetch(int64_t row, int column) const {
    return IsOnlyCounted(sizeof(Pack)) ? Pack{} : Read(data_ + (row * stride_) + column);
  }

  DROVER_PORTABLE Floats Load(int64_t row, int column) const { return Widen(Fetch(row, column)); }

  DROVER_PORTABLE void Store(int64_t row, int column, const Floats& values) const {
    if (IsOnlyCounted(sizeof(Pack))) return;
    const Pack pack = Narrow(values);
#ifdef __CUDACC__
    *reinterpret_cast<Pack*>(data_ + (row * stride_) + column) = pack;
#else
    std::memcpy(data_ + (row * stride_) + column, &pack, sizeof(pack));
#endif
  }

  static DROVER_PORTABLE Floats Round(const Floats& values) { return Widen(Narrow(values)); }

  static DROVER_PORTABLE Pack Read(const T* address) {
#ifdef __CUDACC__
    return *reinterpret_cast<const Pack*>(address);
#else
    Pack pack;
    std::memcpy(&pack, address, sizeof(pack));
    return pack;
#endif
  }

  static DROVER_PORTABLE Floats Widen(const Pack& pack) {
    Floats values;
    DROVER_EACH(i) {
      if constexpr (std::is_same_v<T, float>) {
        values[i] = std::bit_cast<float>(pack.words[i]);
      } else {
        values[i] = T::Widen(static_cast<uint16_t>(pack.words[i / 2] >> (i % 2 * 16)));
      }
    }
    return values;
  }

  static DROVER_PORTABLE Pack Narrow(const Floats& values) {
    Pack pack;
    if constexpr (std::is_same_v<T, float>) {
      DROVER_EACH(i) pack.words[i] = std::bit_cast<uint32_t>(values[i]);
    } else {
      DROVER_UNROLLED(i, kPack / 2) pack.words[i] = T::Narrow(values[2 * i], values[(2 * i) + 1]);
    }
    return pack;
  }

  int width;

 private:
  T* data_;
  int64_t stride_;
};

DROVER_PORTABLE Floats Matrix::Fetch(int64_t row, int column) const {
  if (IsPacked(row, column)) {
    return element == Element::kFloat  ? PackedMatrix<float>(*this).Load(row, column)
           : element == Element::kBf16 ? PackedMatrix<Bf16>(*this).Load(row, column)
                                       : PackedMatrix<Fp16>(*this).Load(row, column);
  }
  Floats values{};
  DROVER_EACH(i) {
    if (!Has(column + i) || IsOnlyCounted(element_bytes())) continue;
    const void* from = Address((row * stride) + column + i);
    values[i] = element == Element::kFloat  ? *static_cast<const float*>(from)
                : element == Element::kBf16 ? FromBf16(*static_cast<const uint16_t*>(from))
                                            : FromFp16(*static_cast<const uint16_t*>(from));
  }
  return values;
}

DROVER_PORTABLE void Matrix::Store(int64_t row, int column, const Floats& values) const {
  if (IsPacked(row, column)) {
    return element == Element::kFloat  ? PackedMatrix<float>(*this).Store(row, column, values)
           : element == Element::kBf16 ? PackedMatrix<Bf16>(*this).Store(row, column, values)
                                       : PackedMatrix<Fp16>(*this).Store(row, column, values);
  }
  DROVER_EACH(i) {
    if (!Has(column + i) || IsOnlyCounted(element_bytes())) continue;
    void* to = Address((row * stride) + column + i);
    if (element == Element::kFloat) {
      *static_cast<float*>(to) = values[i];
    } else {
      *static_cast<uint16_t*>(to) =
          element == Element::kBf16 ? ToBf16(values[i]) : ToFp16(values[i]);
    }
  }
}

DROVER_PORTABLE Floats Matrix::Round(const Floats& values) const {
  return element == Element::kFloat  ? values
         : element == Element::kBf16 ? PackedMatrix<Bf16>::Round(values)
                                     : PackedMatrix<Fp16>::Round(values);
}

// A row of fp32 that all rows of a kernel share, such as a bias. It stays in the cache.
struct SharedRow {
  Matrix row;

  DROVER_PORTABLE Floats Load(int column) const {
    const float* from = static_cast<const float*>(row.data) + column;
    if (row.IsPacked(0, column)) return PackedMatrix<float>::Widen(PackedMatrix<float>::Read(from));
    Floats values;
    DROVER_EACH(i) values[i] = row.Has(column + i) ? from[i] : 0;
    return values;
  }
};

// Calls function(column) for this thread's packs of a row of `width` that its block shares.
template <typename ThreadBlock, typename Function>
DROVER_PORTABLE void ForOwnPacks(const ThreadBlock& block, int width, const Function& function) {
  for (int column = kPack * block.thread(); column < width; column += kPack * block.threads()) {
    function(column);
  }
}

}  // namespace drover
