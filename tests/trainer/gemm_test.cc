#include "trainer/kernels/gemm/gemm.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "common/random.h"

namespace drover {
namespace {

// A random matrix of small integers, whose sums are exact in any order. It is a view into a
// slightly larger matrix, so its rows may be unaligned and not adjacent.
class Operand {
 public:
  Operand(int64_t rows, int64_t columns, Element element, bool transposed, Random& random) {
    if (transposed) std::swap(rows, columns);
    const int64_t margin = random.Below(3);
    storage_.resize((rows + margin) * (columns + margin));
    const MatrixView whole{storage_.data(), element, rows + margin, columns + margin,
                           columns + margin};
    std::vector<float> values(whole.columns);
    for (int64_t row = 0; row < whole.rows; ++row) {
      for (float& value : values) value = static_cast<float>(random.Below(9) - 4);
      whole.Write(row, values);
    }
    view = whole.Part({margin, whole.rows}, {margin, whole.columns});
    if (transposed) view = view.Transposed();
  }

  std::vector<float> RowMajor() const {
    std::vector<float> values(view.rows * view.columns);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      MatrixView{view.At(i / view.columns, i % view.columns), view.element}.Read(0,
                                                                                 {&values[i], 1});
    }
    return values;
  }

  bool HasTheBytesOf(const Operand& other) const {
    return std::ranges::equal(std::as_bytes(std::span(storage_)),
                              std::as_bytes(std::span(other.storage_)));
  }

  MatrixView view;

 private:
  std::vector<float> storage_;
};

TEST(GemmTest, EveryMicroKernelIsExactOnOddShapesInEveryLayout) {
  for (int seed = 0; seed < 240; ++seed) {
    Random random(seed);
    const MicroKernel micro_kernel =
        (seed % 2 == 0 ? BestMicroKernel : EmulatedMicroKernel)(/*bf16=*/seed % 4 < 2);
    // The seeds take turns to make M, K or N large enough to be split into cache blocks.
    const auto size = [&](int turn, int64_t large, int64_t small) {
      return 1 + random.Below(seed % 3 == turn ? large : small);
    };
    const int64_t rows = size(0, 4500, 20);
    const int64_t depth = size(1, 4000, 20);
    const int64_t columns = size(2, 1200, seed % 5 == 0 ? 100 : 20);
    const auto element = [&] {
      return static_cast<Element>(random.Below(micro_kernel.bf16_pairs ? 2 : 3));
    };
    const Operand left(rows, depth, element(), random.Below(2) == 0, random);
    const Operand right(depth, columns, element(), random.Below(2) == 0, random);
    const auto out_element = static_cast<Element>(random.Below(3));
    Random out_random = random;
    const Operand out(rows, columns, out_element, /*transposed=*/false, random);
    const std::vector<float> bias = Operand(1, columns, Element::kFp32, false, random).RowMajor();
    const bool accumulate = random.Below(2) == 0;

    const std::vector<float> a = left.RowMajor();
    const std::vector<float> b = right.RowMajor();
    std::vector<float> expected = out.RowMajor();
    for (int64_t i = 0; i < rows * columns; ++i) {
      if (!accumulate) expected[i] = bias[i % columns];
      const float* const row = &a[i / columns * depth];
      const float* const column = &b[i % columns];
      for (int64_t k = 0; k < depth; ++k) expected[i] += row[k] * column[k * columns];
    }
    // The same seed gives the same margins, which the GEMM must leave alone.
    const Operand rounded(rows, columns, out_element, /*transposed=*/false, out_random);
    for (int64_t row = 0; row < rows; ++row) {
      rounded.view.Write(row, std::span(expected).subspan(row * columns, columns));
    }
    Gemm(micro_kernel,
         {left.view, right.view, out.view, accumulate ? nullptr : bias.data(), accumulate},
         static_cast<int>(1 + random.Below(3)));
    ASSERT_TRUE(out.HasTheBytesOf(rounded)) << "seed " << seed;
  }
}

TEST(GemmTest, IsBitIdenticalOnAnyNumberOfThreads) {
  // K needs several passes, and threads that finish early take tasks from the others' blocks.
  constexpr int64_t kSize = 300;
  constexpr int64_t kDepth = 4000;
  Random random(1);
  std::vector<float> values(kSize * kDepth);
  for (float& value : values) value = static_cast<float>(random.Unit() - 0.5);
  const MatrixView x{values.data(), Element::kFp32, kSize, kDepth, kDepth};
  for (const Element element : {Element::kFp32, Element::kBf16}) {
    const auto square = [&](int threads) {
      std::vector<uint32_t> out(kSize * kSize);
      Gemm(BestMicroKernel(element == Element::kBf16),
           {x, x.Transposed(), {out.data(), element, kSize, kSize, kSize}}, threads);
      return out;
    };
    const std::vector<uint32_t> expected = square(1);
    for (const int threads : {2, 3, 7}) EXPECT_TRUE(square(threads) == expected) << threads;
  }
}

}  // namespace
}  // namespace drover
