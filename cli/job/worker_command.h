// Helpers for subcommands that hand their work to drover-worker, the program that links LibTorch.
#pragma once

#include <sys/mman.h>

#include <string>

#include "cluster/launch/installation.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "common/process.h"
#include "trainer/requests.pb.h"

namespace drover {

// Returns the command line on which drover-worker runs `mode` with `request`, a message from
// trainer/requests.proto.
inline CommandLine WorkerCommand(const std::string& mode,
                                 const google::protobuf::Message& request) {
  return {WorkerProgram(), mode, ToTextLine(request)};
}

// Returns a random, unused path in $TMPDIR or /tmp. It creates nothing.
inline Path TemporaryPath() {
  const std::string folder = GetEnv("TMPDIR");
  return Path(folder.empty() ? "/tmp" : folder) / ("drover-" + RandomToken());
}

// Writes `contents`, which may be too long for a command line, to an anonymous file in memory, and
// returns its path. The file lasts as long as this process, and survives exec.
inline absl::StatusOr<Path> MakeFileInMemory(std::string_view contents) {
  const int descriptor = ::memfd_create("drover", 0);
  if (descriptor < 0) return FileError("create", "a file in memory");
  Path path = "/proc/self/fd/" + std::to_string(descriptor);
  ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(path));
  RETURN_IF_ERROR(writer.Write(contents));
  RETURN_IF_ERROR(writer.Flush());
  return path;
}

}  // namespace drover
