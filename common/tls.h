// TLS between the coordinator and its workers. Each attempt has a new self-signed certificate,
// which workers read from the attempt's record. Its key never leaves the coordinator's memory.
#pragma once

#include <string>

#include "common/status.h"

namespace drover {

// The host name in every certificate. Workers check this fixed name instead of the real one,
// because a node may be reached under many names.
inline constexpr const char* kCertificateName = "drover-coordinator";

// A certificate and its private key, both in PEM format.
struct TlsIdentity {
  std::string certificate;
  std::string private_key;
};

// Generates a new P-256 key and a self-signed certificate for kCertificateName.
absl::StatusOr<TlsIdentity> NewTlsIdentity();

}  // namespace drover
