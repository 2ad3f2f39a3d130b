#include "common/checksum.h"

#include <xxhash.h>

#include "absl/strings/str_format.h"

namespace drover {

Checksum::Checksum()
    : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  XXH3_64bits_reset(state_.get());
}

void Checksum::Update(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string Checksum::Hex() const {
  return absl::StrFormat("%016x", XXH3_64bits_digest(state_.get()));
}

std::string ChecksumOf(std::string_view bytes) {
  Checksum checksum;
  checksum.Update(bytes);
  return checksum.Hex();
}

}  // namespace drover
