// The innermost loop of a matrix product on the CPU: a tile of sums that stays in registers.
//
// It reads its operands as 32-bit lanes. A lane is one float or, where the processor multiplies
// bf16, two of those that follow each other in the sum. All else is the same for both.
#pragma once

#include <array>
#include <cstdint>

namespace drover {

using Lane = uint32_t;

inline constexpr int kTileRows = 6;

// A row of tiles. `right`, and each row of `sums`, must start on a cache line.
struct Strip {
  std::array<const Lane*, kTileRows> left{};  // Lane k of row i is left[i][k * left_step].
  int64_t left_step = 1;
  const Lane* right = nullptr;  // [tiles, lanes, tile width]
  int64_t tiles = 0;
  int64_t lanes = 0;
  float* sums = nullptr;  // [kTileRows, sums_stride]
  int64_t sums_stride = 0;
  bool add = false;  // To what `sums` holds.
};

struct Tile {
  int width = 0;  // A multiple of 16.
  bool pairs = false;
  void (*multiply)(const Strip&) = nullptr;
};

// The fastest that this processor has. With `bf16`, operands may be rounded to that.
Tile BestTile(bool bf16);

// The tile of a processor with AVX-512 and bf16, in instructions that every processor has.
Tile EmulatedTile(bool bf16);

}  // namespace drover
