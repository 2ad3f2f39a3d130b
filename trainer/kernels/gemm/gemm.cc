// The cache blocking and threading of the CPU GEMM. Each thread takes a block of the output, packs
// a part of the right operand that fills half of its L2 cache, and runs the micro-kernel on each
// strip of the left operand against that. Packing costs so little beside the arithmetic that
// weights are packed again on every call, which saves keeping a packed copy.
//
// A tile is the piece of the output that the micro-kernel holds in registers, and a strip is a row
// of tiles. K is counted in 32-bit words, each of which holds one fp32 value or two bf16 values.
#include "trainer/kernels/gemm/gemm.h"

#include <unistd.h>

#include <algorithm>

#include "common/simd.h"
#include "trainer/kernels/gemm/packing.h"

namespace drover {
namespace {

// The most words of the K dimension that one pass over a block covers.
constexpr int64_t kMaxWords = 768;
// The most rows that a block of the output has.
constexpr int64_t kMaxRows = 4096;

// The cost model for choosing block sizes. Packing the right operand costs as much as computing
// kPackingRows more rows of a block, and loading the left one as much as kFetchingColumns more
// columns.
constexpr int64_t kPackingRows = 32;
constexpr int64_t kFetchingColumns = 8;

int64_t CacheBytes() {
  static const int64_t bytes = ::sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp<int64_t>(bytes, 256 << 10, 2 << 20);
}

// Splits [0, size) into `parts` nearly equal ranges at multiples of `unit`, and returns range
// number `index`.
Range SplitRange(int64_t size, int64_t unit, int64_t index, int64_t parts) {
  const Range units = EvenSplit({0, CeilDiv(size, unit)}, index, parts);
  return {units.begin * unit, std::min(units.end * unit, size)};
}

// The number of blocks into which the output's rows and columns are split.
struct BlockCounts {
  int64_t rows = 0;
  int64_t columns = 0;
};

// Returns the split of `out` with which the last thread should finish soonest, among splits whose
// blocks are at most `panels` tiles wide.
BlockCounts ChooseBlockCounts(const MicroKernel& micro_kernel, const MatrixView& out,
                              int64_t panels, int threads) {
  const int64_t strips = CeilDiv(out.rows, kTileRows);
  const int64_t tiles = CeilDiv(out.columns, micro_kernel.width);
  const auto cost = [&](BlockCounts counts) {
    return CeilDiv(counts.rows * counts.columns, threads) *
           ((CeilDiv(strips, counts.rows) * kTileRows) + kPackingRows) *
           ((CeilDiv(tiles, counts.columns) * micro_kernel.width) + kFetchingColumns);
  };
  const BlockCounts fewest{CeilDiv(out.rows, kMaxRows), CeilDiv(tiles, panels)};
  BlockCounts best = fewest;
  for (int64_t columns = fewest.columns; columns <= std::min(tiles, fewest.columns + threads);
       ++columns) {
    const int64_t rounds = CeilDiv(fewest.rows * columns, threads);
    for (const int64_t slots : {rounds * threads, (rounds + 1) * threads}) {
      const BlockCounts counts{std::min(strips, slots / columns), columns};
      if (cost(counts) < cost(best)) best = counts;
    }
  }
  return best;
}

DROVER_VECTORIZED void Add(const float* values, std::span<float> sums) {
#pragma omp simd
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
}

// One GEMM, split into blocks of the output that threads can compute independently.
class BlockedGemm {
 public:
  BlockedGemm(const MicroKernel& micro_kernel, const GemmArgs& args, const LeftOperand& left,
              int threads)
      : micro_kernel_(micro_kernel), args_(args), left_(left) {
    const int64_t words = WordCount(micro_kernel, args.left.columns);
    passes_ = CeilDiv(words, kMaxWords);
    const int64_t panel_bytes =
        CeilDiv(words, passes_) * micro_kernel.width * int64_t{sizeof(PackedWord)};
    const int64_t panels =
        std::clamp<int64_t>(CacheBytes() / 2 / panel_bytes, 1, 512 / micro_kernel.width);
    counts_ = ChooseBlockCounts(micro_kernel, args.out, panels, threads);
  }

  int64_t blocks() const { return counts_.rows * counts_.columns; }

  void Compute(int64_t block) const {
    thread_local RightOperand right;
    thread_local Scratch<float> scratch;
    const MatrixView& out = args_.out;
    const Range rows = SplitRange(out.rows, kTileRows, block / counts_.columns, counts_.rows);
    const Range columns =
        SplitRange(out.columns, micro_kernel_.width, block % counts_.columns, counts_.columns);
    const int64_t stride = RoundUp(columns.size(), micro_kernel_.width);
    // With a single pass over K, each strip is written out at once, so all strips share one buffer.
    // With several, every strip keeps its partial sums from pass to pass.
    const int64_t kept_stride = passes_ > 1 ? stride : 0;
    float* const old_row =
        scratch.Reserve(((1 + kTileRows) * stride) + (rows.size() * kept_stride));

    for (int64_t pass = 0; pass < passes_; ++pass) {
      const Range depth = SplitRange(args_.right.rows, 2, pass, passes_);
      right.Set(micro_kernel_, args_.right.Part(depth, columns));
      Strip strip = right.strip();
      strip.sums_stride = stride;
      strip.add = pass > 0;
      const bool last = pass + 1 == passes_;
      for (int64_t row = rows.begin; row < rows.end; row += kTileRows) {
        const Range strip_rows{row, std::min(row + kTileRows, rows.end)};
        left_.Select(row, WordCount(micro_kernel_, depth.begin), strip);
        strip.sums = old_row + stride + ((row - rows.begin) * kept_stride);
        if (last) Prefetch(out.Part(strip_rows, columns));
        micro_kernel_.run(strip);
        if (last) Finish(strip, strip_rows, columns, old_row);
      }
    }
  }

 private:
  static void Prefetch(const MatrixView& part) {
    for (int64_t row = 0; row < part.rows; ++row) {
      for (int64_t column = 0; column < part.columns; column += 64 / part.element_size()) {
        __builtin_prefetch(part.At(row, column));
      }
    }
  }

  // The epilogue: adds the bias and, if accumulating, the old output to a strip's sums, and stores
  // them in the output's dtype. `old_row` is scratch space for one row.
  void Finish(const Strip& strip, Range rows, Range columns, float* old_row) const {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const std::span<float> sums(strip.sums + ((row - rows.begin) * strip.sums_stride),
                                  columns.size());
      if (args_.bias != nullptr) Add(args_.bias + columns.begin, sums);
      if (args_.accumulate) {
        args_.out.Read(row, {old_row, sums.size()}, columns.begin);
        Add(old_row, sums);
      }
      args_.out.Write(row, sums, columns.begin);
    }
  }

  const MicroKernel& micro_kernel_;
  const GemmArgs& args_;
  const LeftOperand& left_;
  int64_t passes_;
  BlockCounts counts_;
};

}  // namespace

void Gemm(const MicroKernel& micro_kernel, const GemmArgs& args, int threads) {
  if (args.out.rows == 0 || args.out.columns == 0) return;
  thread_local LeftOperand left;
  left.Set(micro_kernel, args.left, threads);
  const BlockedGemm work(micro_kernel, args, left, threads);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
  for (int64_t block = 0; block < work.blocks(); ++block) work.Compute(block);
}

}  // namespace drover
