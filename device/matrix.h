// The views through which GPU kernels load and store tensors, one pack of 8 adjacent elements at a
// time. A kernel takes its view type as the template argument M, which is one of:
//
//   PackedMatrix<T>   Rows of whole, aligned packs of T, as in every published model. A load is a
//                     vector load with no branch, so a thread can have several in flight.
//   Matrix            Any element type, width and alignment, checked at run time. It is slower.
//
// Load is Fetch, which issues the load of a raw Pack, followed by Widen, which converts that to
// fp32 and so waits for it. Kernels hide latency by fetching several packs before they widen one.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "device/dry_run.h"
#include "device/grid.h"

namespace drover::gpu {

// Returns whether a DryRun is active, in which case it counts `bytes` of memory traffic and the
// caller must skip the access. It is always false on a GPU.
DROVER_DEVICE_FN bool SkipInDryRun([[maybe_unused]] int bytes) {
#ifndef __CUDACC__
  if (DryRun* const dry_run = DryRun::Active()) {
    dry_run->bytes += bytes;
    return true;
  }
#endif
  return false;
}

// Bf16 and Fp16 are the 16-bit element types of PackedMatrix. Widen converts one element to fp32.
// Narrow rounds two floats into a 32-bit word, with the first in its low half.
struct Bf16 {
  uint16_t bits;

  static DROVER_DEVICE_FN float Widen(uint16_t x) { return FromBf16(x); }
  static DROVER_DEVICE_FN uint32_t Narrow(float low, float high) { return ToBf16Pair(low, high); }
};
struct Fp16 {
  uint16_t bits;

  static DROVER_DEVICE_FN float Widen(uint16_t x) { return FromFp16(x); }
  static DROVER_DEVICE_FN uint32_t Narrow(float low, float high) { return ToFp16Pair(low, high); }
};

// A view of a row-major matrix whose element type and alignment are known only at run time.
struct Matrix {
  enum class Element : uint8_t { kFloat, kBf16, kFp16 };
  using Pack = FloatPack;
  static constexpr int kPacksInFlight = 2;

  void* data = nullptr;  // Null for an optional argument that was left out.
  // The distance between the starts of two rows, in elements.
  int64_t stride = 0;
  int width = 0;
  Element element = Element::kFloat;

  DROVER_DEVICE_FN bool defined() const { return data != nullptr; }

  // Returns whether `column` is inside the row. The last pack of a row may be partly outside.
  DROVER_DEVICE_FN bool HasColumn(int column) const { return column < width; }

  // Returns elements [offset, offset + size) of the first row, as a matrix of one row.
  DROVER_DEVICE_FN Matrix Slice(int64_t offset, int size) const {
    return {Address(offset), 0, size, element};
  }

  // These load and store the pack that starts at `column` of `row`. Elements beyond the end of the
  // row load as 0, and are not stored.
  DROVER_DEVICE_FN Pack Fetch(int64_t row, int column) const;
  DROVER_DEVICE_FN void Store(int64_t row, int column, const FloatPack& values) const;

  static DROVER_DEVICE_FN FloatPack Widen(const Pack& pack) { return pack; }
  DROVER_DEVICE_FN FloatPack Load(int64_t row, int column) const { return Fetch(row, column); }

  // Returns `values` rounded to the element type, as a Store and then a Load would give them.
  DROVER_DEVICE_FN FloatPack Round(const FloatPack& values) const;

  // Returns whether the pack at (`row`, `column`) is wholly inside the row and 16-byte aligned.
  DROVER_DEVICE_FN bool IsPacked(int64_t row, int column) const {
    return column + kPackSize <= width &&
           reinterpret_cast<uintptr_t>(Address((row * stride) + column)) % 16 == 0;
  }

 private:
  DROVER_DEVICE_FN int element_bytes() const { return element == Element::kFloat ? 4 : 2; }
  DROVER_DEVICE_FN void* Address(int64_t offset) const {
    return static_cast<char*>(data) + (offset * element_bytes());
  }
};

// A view of a row-major matrix of T (float, Bf16 or Fp16) whose rows are whole, aligned packs. Its
// methods mean the same as those of Matrix, but check no bounds.
template <typename T>
class PackedMatrix {
 public:
  struct alignas(16) Pack {
    uint32_t words[kPackSize * sizeof(T) / 4];
  };

  // The number of packs of each operand that a thread should fetch before it uses the first, so
  // that 64 bytes of loads are in flight.
  static constexpr int kPacksInFlight = 64 / sizeof(Pack);

  // `matrix` must have elements of type T, and every one of its packs must satisfy IsPacked.
  DROVER_HOST_DEVICE PackedMatrix(const Matrix& matrix = {})  // NOLINT(google-explicit-constructor)
      : width(matrix.width), data_(static_cast<T*>(matrix.data)), stride_(matrix.stride) {}

  DROVER_DEVICE_FN bool defined() const { return data_ != nullptr; }
  static DROVER_DEVICE_FN bool HasColumn(int /*column*/) { return true; }

  DROVER_DEVICE_FN Pack Fetch(int64_t row, int column) const {
    return SkipInDryRun(sizeof(Pack)) ? Pack{} : Read(data_ + (row * stride_) + column);
  }

  DROVER_DEVICE_FN FloatPack Load(int64_t row, int column) const {
    return Widen(Fetch(row, column));
  }

  DROVER_DEVICE_FN void Store(int64_t row, int column, const FloatPack& values) const {
    if (SkipInDryRun(sizeof(Pack))) return;
    const Pack pack = Narrow(values);
#ifdef __CUDACC__
    *reinterpret_cast<Pack*>(data_ + (row * stride_) + column) = pack;
#else
    std::memcpy(data_ + (row * stride_) + column, &pack, sizeof(pack));
#endif
  }

  static DROVER_DEVICE_FN FloatPack Round(const FloatPack& values) { return Widen(Narrow(values)); }

  static DROVER_DEVICE_FN Pack Read(const T* address) {
#ifdef __CUDACC__
    return *reinterpret_cast<const Pack*>(address);
#else
    Pack pack;
    std::memcpy(&pack, address, sizeof(pack));
    return pack;
#endif
  }

  static DROVER_DEVICE_FN FloatPack Widen(const Pack& pack) {
    FloatPack values;
    DROVER_EACH(i) {
      if constexpr (std::is_same_v<T, float>) {
        values[i] = std::bit_cast<float>(pack.words[i]);
      } else {
        values[i] = T::Widen(static_cast<uint16_t>(pack.words[i / 2] >> (i % 2 * 16)));
      }
    }
    return values;
  }

  static DROVER_DEVICE_FN Pack Narrow(const FloatPack& values) {
    Pack pack;
    if constexpr (std::is_same_v<T, float>) {
      DROVER_EACH(i) pack.words[i] = std::bit_cast<uint32_t>(values[i]);
    } else {
      DROVER_UNROLLED(i, kPackSize / 2)
      pack.words[i] = T::Narrow(values[2 * i], values[(2 * i) + 1]);
    }
    return pack;
  }

  int width;

 private:
  T* data_;
  int64_t stride_;
};

DROVER_DEVICE_FN FloatPack Matrix::Fetch(int64_t row, int column) const {
  if (IsPacked(row, column)) {
    return element == Element::kFloat  ? PackedMatrix<float>(*this).Load(row, column)
           : element == Element::kBf16 ? PackedMatrix<Bf16>(*this).Load(row, column)
                                       : PackedMatrix<Fp16>(*this).Load(row, column);
  }
  FloatPack values{};
  DROVER_EACH(i) {
    if (!HasColumn(column + i) || SkipInDryRun(element_bytes())) continue;
    const void* from = Address((row * stride) + column + i);
    values[i] = element == Element::kFloat  ? *static_cast<const float*>(from)
                : element == Element::kBf16 ? FromBf16(*static_cast<const uint16_t*>(from))
                                            : FromFp16(*static_cast<const uint16_t*>(from));
  }
  return values;
}

DROVER_DEVICE_FN void Matrix::Store(int64_t row, int column, const FloatPack& values) const {
  if (IsPacked(row, column)) {
    return element == Element::kFloat  ? PackedMatrix<float>(*this).Store(row, column, values)
           : element == Element::kBf16 ? PackedMatrix<Bf16>(*this).Store(row, column, values)
                                       : PackedMatrix<Fp16>(*this).Store(row, column, values);
  }
  DROVER_EACH(i) {
    if (!HasColumn(column + i) || SkipInDryRun(element_bytes())) continue;
    void* to = Address((row * stride) + column + i);
    if (element == Element::kFloat) {
      *static_cast<float*>(to) = values[i];
    } else {
      *static_cast<uint16_t*>(to) =
          element == Element::kBf16 ? ToBf16(values[i]) : ToFp16(values[i]);
    }
  }
}

DROVER_DEVICE_FN FloatPack Matrix::Round(const FloatPack& values) const {
  return element == Element::kFloat  ? values
         : element == Element::kBf16 ? PackedMatrix<Bf16>::Round(values)
                                     : PackedMatrix<Fp16>::Round(values);
}

// An fp32 vector that a kernel applies to every row, such as a bias. It stays in the cache, so a
// dry run does not count its loads.
struct BroadcastRow {
  Matrix row;

  DROVER_DEVICE_FN FloatPack Load(int column) const {
    const float* from = static_cast<const float*>(row.data) + column;
    if (row.IsPacked(0, column)) return PackedMatrix<float>::Widen(PackedMatrix<float>::Read(from));
    FloatPack values;
    DROVER_EACH(i) values[i] = row.HasColumn(column + i) ? from[i] : 0;
    return values;
  }
};

// Calls function(column) with the first column of each pack that this thread handles, in a
// block-stride loop over a row of `width` elements.
template <typename ThreadBlock, typename Function>
DROVER_DEVICE_FN void ForEachThreadPack(const ThreadBlock& block, int width,
                                        const Function& function) {
  for (int column = kPackSize * block.thread(); column < width;
       column += kPackSize * block.threads()) {
    function(column);
  }
}

}  // namespace drover::gpu
