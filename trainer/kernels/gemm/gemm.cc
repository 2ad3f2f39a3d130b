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
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "trainer/kernels/gemm/packing.h"
#include "trainer/kernels/gemm/parallel_for.h"

namespace drover {
namespace {

// The most words of the K dimension that one pass over a block covers.
constexpr int64_t kMaxWords = 768;
// The most rows that a block of the output has.
constexpr int64_t kMaxRows = 4096;
// The number of rows that a thread takes from a block at a time.
constexpr int64_t kTaskRows = 4 * int64_t{kTileRows};

// The cost model for choosing block sizes. Packing the right operand costs as much as computing
// kPackingRows more rows of a block, and loading the left one as much as kFetchingColumns more
// columns.
constexpr int64_t kPackingRows = 32;
constexpr int64_t kFetchingColumns = 8;

int64_t CacheBytes() {
  static const int64_t bytes = ::sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp<int64_t>(bytes, 256 << 10, 2 << 20);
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

// One GEMM, split into blocks of the output. A block's work is a sequence of tasks: for each pass
// over K, each group of kTaskRows rows. Any thread may take a block's next task, so threads that
// run out of blocks help to finish the others. Every element still sums its passes in order.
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
    const BlockCounts counts = ChooseBlockCounts(micro_kernel, args.out, panels, threads);
    blocks_ = std::vector<Block>(counts.rows * counts.columns);
    // Threads take the blocks in order, so consecutive ones are put far apart in the output. Side
    // by side, a core would prefetch cache lines that another core is writing.
    const int64_t spacing = CeilDiv(std::ssize(blocks_), threads);
    auto block = blocks_.begin();
    for (int64_t first = 0; first < spacing; ++first) {
      for (int64_t i = first; i < std::ssize(blocks_); i += spacing, ++block) {
        block->rows = SplitRange(args.out.rows, kTileRows, i / counts.columns, counts.rows);
        block->columns =
            SplitRange(args.out.columns, micro_kernel.width, i % counts.columns, counts.columns);
        block->row_groups = CeilDiv(block->rows.size(), kTaskRows);
      }
    }
  }

  // Each thread calls this. Helping begins only when every block has been taken, so a thread whose
  // partial sums a helper is using never needs them for another block.
  void Work() {
    for (size_t i = next_block_++; i < blocks_.size(); i = next_block_++) {
      Start(blocks_[i]);
      TakeTasks(blocks_[i]);
    }
    for (Block& block : blocks_) {
      if (!WorthHelping(block)) continue;
      while (!block.started) std::this_thread::yield();
      TakeTasks(block);
    }
  }

 private:
  struct alignas(64) Block {
    Range rows, columns;
    int64_t row_groups = 0;
    MatrixView partial_sums;                        // Of the passes so far, in fp32.
    std::vector<std::atomic<int64_t>> passes_done;  // For each group.
    std::atomic<bool> started = false;
    std::atomic<int64_t> next_task = 0;
  };

  void Start(Block& block) const {
    block.passes_done = std::vector<std::atomic<int64_t>>(block.row_groups);
    block.partial_sums = args_.out.Part(block.rows, block.columns);
    if (passes_ > 1 && args_.out.element != Element::kFp32) {
      thread_local Scratch<float> scratch;
      const int64_t stride = RoundUp(block.columns.size(), kCacheLineWords);
      block.partial_sums = {scratch.Reserve(block.rows.size() * stride), Element::kFp32,
                            block.rows.size(), block.columns.size(), stride};
    }
    block.started = true;
  }

  // A helper must first pack its own copy of the right operand.
  bool WorthHelping(const Block& block) const {
    return ((passes_ * block.row_groups) - block.next_task) * kTaskRows > 2 * kPackingRows;
  }

  void TakeTasks(Block& block) const {
    thread_local RightOperand right;
    int64_t packed_pass = -1;
    for (int64_t task = block.next_task++; task < passes_ * block.row_groups;
         task = block.next_task++) {
      const int64_t pass = task / block.row_groups;
      const int64_t group = task % block.row_groups;
      if (std::exchange(packed_pass, pass) != pass) {
        right.Set(micro_kernel_, args_.right.Part(KRange(pass), block.columns));
      }
      while (block.passes_done[group] < pass) std::this_thread::yield();
      Multiply(block, pass, group, right.strip());
      block.passes_done[group].store(pass + 1, std::memory_order_release);
    }
  }

  Range KRange(int64_t pass) const { return SplitRange(args_.right.rows, 2, pass, passes_); }

  void Multiply(const Block& block, int64_t pass, int64_t group, Strip strip) const {
    const MatrixView out = args_.out.Part(block.rows, block.columns);
    const MatrixView& from = pass == 0 ? out : block.partial_sums;
    const MatrixView& to = pass + 1 == passes_ ? out : block.partial_sums;
    if (pass == 0 && args_.bias != nullptr) strip.bias = args_.bias + block.columns.begin;
    const int64_t first_word = WordCount(micro_kernel_, KRange(pass).begin);
    const int64_t end = std::min((group + 1) * kTaskRows, out.rows);
    for (int64_t row = group * kTaskRows; row < end; row += kTileRows) {
      const Range rows{row, std::min(row + kTileRows, end)};
      left_.Select(block.rows.begin + row, first_word, strip);
      if (pass > 0 || args_.accumulate) strip.addend = from.Part(rows, {0, out.columns});
      strip.out = to.Part(rows, {0, out.columns});
      micro_kernel_.run(strip);
    }
  }

  const MicroKernel& micro_kernel_;
  const GemmArgs& args_;
  const LeftOperand& left_;
  int64_t passes_;
  std::vector<Block> blocks_;
  std::atomic<size_t> next_block_ = 0;
};

}  // namespace

void Gemm(const MicroKernel& micro_kernel, const GemmArgs& args, int threads) {
  if (args.out.rows == 0 || args.out.columns == 0) return;
  thread_local LeftOperand left;
  left.Set(micro_kernel, args.left, threads);
  BlockedGemm gemm(micro_kernel, args, left, threads);
#pragma omp parallel num_threads(threads) if (threads > 1)
  gemm.Work();
}

}  // namespace drover
