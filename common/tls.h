// TLS between the coordinator and its workers. Each attempt has a new self-signed certificate,
// which workers read from the attempt's record. Its key never leaves the coordinator's memory.
#pragma once

#include <string>

#include "common/status.h"

namespace drover {

// The name that every certificate is for. Nodes know each other by too many names to list them.
inline constexpr const char* kCertificateName = "drover-coordinator";

// Both are in PEM.
struct TlsIdentity {
  std::string certificate;
  std::string private_key;
};

absl::StatusOr<TlsIdentity> NewTlsIdentity();

}  // namespace drover
