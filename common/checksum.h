// The checksum that Drover records for stored files.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace drover {

// An incremental 64-bit XXH3 hash. It detects accidental corruption, not tampering.
class Checksum {
 public:
  Checksum();

  void Update(std::string_view bytes);

  // Returns the hash of the bytes so far, as 16 hexadecimal digits.
  std::string Hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

// Returns the hash of `bytes`, as 16 hexadecimal digits.
std::string ChecksumOf(std::string_view bytes);

}  // namespace drover
