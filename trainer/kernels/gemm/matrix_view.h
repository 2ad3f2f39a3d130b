// A strided view of a matrix in host memory, whose rows are read and written as fp32.
#pragma once

#include <cstdint>
#include <span>

#include "common/ranges.h"

namespace drover {

enum class Element : uint8_t { kFp32, kBf16, kFp16 };

inline void PrefetchLine(const void* address) { __builtin_prefetch(address, 0, 2); }

// A row-major or, if `transposed`, column-major matrix. It does not own its data.
struct MatrixView {
  void* data = nullptr;
  Element element = Element::kFp32;
  int64_t rows = 0;
  int64_t columns = 0;
  // The distance in elements between rows or, if `transposed`, between columns.
  int64_t stride = 0;
  bool transposed = false;

  int64_t element_size() const { return element == Element::kFp32 ? 4 : 2; }

  void* At(int64_t row, int64_t column) const {
    const int64_t index = transposed ? (column * stride) + row : (row * stride) + column;
    return static_cast<char*>(data) + (index * element_size());
  }

  MatrixView Part(Range row_range, Range column_range) const {
    return {At(row_range.begin, column_range.begin),
            element,
            row_range.size(),
            column_range.size(),
            stride,
            transposed};
  }

  MatrixView Transposed() const { return {data, element, columns, rows, stride, !transposed}; }

  // Starts to load the matrix, which must not be transposed, into the cache.
  void Prefetch() const {
    const int64_t bytes = columns * element_size();
    const auto* row = static_cast<const char*>(data);
    for (int64_t i = 0; i < rows; ++i, row += stride * element_size()) {
      for (int64_t byte = 0; byte < bytes; byte += 64) PrefetchLine(row + byte);
    }
  }

  // These convert values.size() elements of `row`, from `column` on, to or from fp32. The view must
  // not be transposed.
  void Read(int64_t row, std::span<float> values, int64_t column = 0) const;
  void Write(int64_t row, std::span<const float> values, int64_t column = 0) const;
};

// Adds `values` to `sums`, element by element.
void AddRow(std::span<const float> values, std::span<float> sums);

}  // namespace drover
