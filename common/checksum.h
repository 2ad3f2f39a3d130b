#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace drover {

// A running 64-bit XXH3 hash. It detects damage, not tampering.
class Checksum {
 public:
  Checksum();

  void Update(std::string_view bytes);

  // Sixteen hexadecimal digits for the bytes so far.
  std::string Hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

// The Hex of `bytes` alone.
std::string ChecksumOf(std::string_view bytes);

}  // namespace drover
