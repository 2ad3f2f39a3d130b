#include "cli/flags/version.h"

#include "absl/strings/str_format.h"
#include "cli/flags/library_versions.h"
#include "cluster/launch/installation.h"

namespace drover {

std::string VersionText() {
  constexpr const char* kVersion = "1.0.0";
  return absl::StrFormat("drover %s (%s)\n%s", kVersion, IsCudaBuild() ? "cuda" : "cpu",
                         LibraryVersions("versions.txt"));
}

}  // namespace drover
