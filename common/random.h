// Counter-based random numbers. Every draw is a pure function of a key, so any process can compute
// any part of a run's randomness without replaying what came before. Stored runs depend on these
// exact values.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace drover {

// The first part of a key, which keeps the different uses of one seed independent of each other.
enum class RngPurpose : uint8_t {
  kShardOrder = 1,
  kWindowOrder,
  kExample,
  kDropout,
  kInitialWeights,
  kSampling,
};

// SplitMix64's output function: a bijection in which each input bit affects every output bit.
constexpr uint64_t Mix64(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Hashes integers into a 64-bit key. Their order matters.
template <typename... Parts>
constexpr uint64_t Key(Parts... parts) {
  uint64_t key = 0;
  ((key = Mix64(key ^ static_cast<uint64_t>(parts))), ...);
  return key;
}

// A random number generator whose whole sequence is determined by its key.
class Random {
 public:
  explicit Random(uint64_t key) : key_(Mix64(key)) {}

  uint64_t Next() { return Mix64(key_ + (0x9e3779b97f4a7c15 * counter_++)); }

  // Returns a uniform integer in [0, bound). Requires bound > 0.
  int64_t Below(int64_t bound) {
    return static_cast<int64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64);
  }

  // Returns a uniform double in [0, 1).
  double Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  // Shuffles `values` in place. Unlike std::shuffle, it gives the same order with every standard
  // library.
  template <typename T>
  void Shuffle(std::span<T> values) {
    for (int64_t i = std::ssize(values) - 1; i > 0; --i) std::swap(values[i], values[Below(i + 1)]);
  }

 private:
  uint64_t key_;
  uint64_t counter_ = 0;
};

// Returns element `index` of the random permutation of [0, size) that `key` selects, in constant
// time and space. It applies a Feistel network over the next power of four, repeatedly until the
// result is in range.
inline int64_t Permute(int64_t index, int64_t size, uint64_t key) {
  const int half_bits = (std::bit_width(static_cast<uint64_t>(size)) + 1) / 2;
  const uint64_t half_mask = (uint64_t{1} << half_bits) - 1;
  uint64_t value = index;
  do {
    uint64_t left = value >> half_bits;
    uint64_t right = value & half_mask;
    for (int round = 0; round < 6; ++round) {
      left = std::exchange(right, left ^ (Key(key, round, right) & half_mask));
    }
    value = (left << half_bits) | right;
  } while (std::cmp_greater_equal(value, size));
  return static_cast<int64_t>(value);
}

}  // namespace drover
