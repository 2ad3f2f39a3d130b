#include "trainer/kernels/gemm/gemm.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "common/clock.h"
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

std::vector<MicroKernel> AllMicroKernels() {
  std::vector<MicroKernel> all = NativeMicroKernels();
  for (const bool bf16 : {false, true}) all.push_back(EmulatedMicroKernel(bf16));
  return all;
}

struct Shape {
  int64_t rows, depth, columns;
};

// Multiplies operands of random layouts and dtypes, with or without a bias, on one to three
// threads.
bool IsExact(const MicroKernel& micro_kernel, Shape shape, Element out_element, bool accumulate,
             Random& random) {
  const auto [rows, depth, columns] = shape;
  const auto element = [&] {
    return static_cast<Element>(random.Below(micro_kernel.bf16_pairs ? 2 : 3));
  };
  const Operand left(rows, depth, element(), random.Below(2) == 0, random);
  const Operand right(depth, columns, element(), random.Below(2) == 0, random);
  // The same seed gives both outputs the same margins, which the GEMM must leave alone.
  Random same = random;
  const Operand out(rows, columns, out_element, /*transposed=*/false, random);
  const Operand expected(rows, columns, out_element, /*transposed=*/false, same);
  const std::vector<float> bias = Operand(1, columns, Element::kFp32, false, random).RowMajor();
  const bool biased = random.Below(2) == 0;

  const std::vector<float> a = left.RowMajor();
  const std::vector<float> b = right.RowMajor();
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<float> sums(columns);
    if (accumulate) out.view.Read(row, sums);
    if (biased) AddRow(bias, sums);
    for (int64_t k = 0; k < depth; ++k) {
      const float factor = a[(row * depth) + k];
      const float* const terms = &b[k * columns];
      float* const sum = sums.data();
      for (int64_t i = 0; i < columns; ++i) sum[i] += factor * terms[i];
    }
    expected.view.Write(row, sums);
  }
  Gemm(micro_kernel, {left.view, right.view, out.view, biased ? bias.data() : nullptr, accumulate},
       static_cast<int>(1 + random.Below(3)));
  return out.HasTheBytesOf(expected);
}

TEST(GemmTest, EveryMicroKernelIsExactOnOddShapesInEveryLayout) {
  const std::vector<MicroKernel> all = AllMicroKernels();
  for (int seed = 0; seed < 240; ++seed) {
    Random random(seed);
    // The seeds take turns to make M, K or N large enough to be split into cache blocks.
    const auto size = [&](int turn, int64_t large) {
      return 1 + random.Below(seed % 3 == turn ? large : 20);
    };
    const Shape shape{size(0, 4500), size(1, 4000), size(2, 1200)};
    const auto element = static_cast<Element>(random.Below(3));
    ASSERT_TRUE(IsExact(all[seed / 3 % all.size()], shape, element, random.Below(2) == 0, random))
        << "seed " << seed;
  }
}

TEST(GemmTest, IsExactWithWholeTilesInSeveralPassesAndTasks) {
  Random random(1);
  for (int index = 0; const MicroKernel& micro_kernel : AllMicroKernels()) {
    for (const Element element : {Element::kFp32, Element::kBf16, Element::kFp16}) {
      for (const bool accumulate : {false, true}) {
        EXPECT_TRUE(IsExact(micro_kernel, {31, 3100, 67}, element, accumulate, random))
            << "case " << index;
        ++index;
      }
    }
  }
}

TEST(GemmTest, AThreadTakesOverTheBlockOfOneThatStalls) {
  constexpr int64_t kStrips = 200;
  static std::atomic<int64_t> calls;
  static std::atomic<int64_t> calls_during_stall;
  calls = 0;
  MicroKernel stalling = BestMicroKernel(/*bf16=*/false);
  stalling.run = [](const Strip& /*unused*/) {
    if (calls++ > 0) return;
    for (const Stopwatch waited; calls < kStrips * 9 / 10 && waited.seconds() < 20;) {
      std::this_thread::yield();
    }
    calls_during_stall = calls.load();
  };
  Random random(1);
  const Operand left(kStrips * kTileRows, 8, Element::kFp32, false, random);
  const Operand right(8, 8, Element::kFp32, false, random);
  const Operand out(kStrips * kTileRows, 8, Element::kFp32, false, random);
  Gemm(stalling, {left.view, right.view, out.view}, /*threads=*/2);
  EXPECT_GE(calls_during_stall, kStrips * 9 / 10);
  EXPECT_EQ(calls, kStrips);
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
