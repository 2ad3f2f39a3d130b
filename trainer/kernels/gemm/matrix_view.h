// A part of a matrix in host memory, read and written as floats whatever it is stored as.
#pragma once

#include <cstdint>
#include <span>

#include "common/ranges.h"

namespace drover {

enum class Element : uint8_t { kFp32, kBf16, kFp16 };

struct MatrixView {
  void* data = nullptr;
  Element element = Element::kFp32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;       // In elements.
  bool transposed = false;  // Columns, not rows, are contiguous and `stride` apart.

  int64_t element_size() const { return element == Element::kFp32 ? 4 : 2; }

  void* At(int64_t row, int64_t column) const {
    const int64_t index = transposed ? (column * stride) + row : (row * stride) + column;
    return static_cast<char*>(data) + (index * element_size());
  }

  MatrixView Part(Range of_rows, Range of_columns) const {
    return {At(of_rows.begin, of_columns.begin),
            element,
            of_rows.size(),
            of_columns.size(),
            stride,
            transposed};
  }

  MatrixView Transposed() const { return {data, element, columns, rows, stride, !transposed}; }

  // These move as many elements as `values` has, from `column` on. It must not be transposed.
  void Read(int64_t row, std::span<float> values, int64_t column = 0) const;
  void Write(int64_t row, std::span<const float> values, int64_t column = 0) const;
};

}  // namespace drover
