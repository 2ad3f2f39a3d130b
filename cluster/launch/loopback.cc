#include "cluster/launch/loopback.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "cluster/launch/loopback_library.h"
#include "common/files.h"
#include "common/host.h"

namespace drover {
namespace {

// The library is a file in memory, as LD_PRELOAD cannot name a path that has a space or a colon.
absl::StatusOr<Path> WriteLibrary() {
  const int file = ::memfd_create("drover-loopback", MFD_CLOEXEC);
  if (file < 0 || std::cmp_not_equal(::write(file, kLoopbackLibrary, sizeof(kLoopbackLibrary)),
                                     sizeof(kLoopbackLibrary))) {
    return FileError("create", "the library that keeps mpirun on loopback");
  }
  return Absolute("/proc/self") / "fd" / std::to_string(file);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> LoopbackOnlyVariables() {
  static const auto* const library = new absl::StatusOr<Path>(WriteLibrary());
  RETURN_IF_ERROR(library->status());
  // NCCL binds to the address of the interface that it chooses.
  return std::vector<std::string>{
      absl::StrCat("LD_PRELOAD=", Variable("LD_PRELOAD"), " ", (*library)->string()),
      "NCCL_SOCKET_IFNAME=lo"};
}

}  // namespace drover
