#pragma once

#include <sys/mman.h>

#include <string>

#include "cluster/launch/installation.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "common/process.h"
#include "trainer/requests.pb.h"

namespace drover {

// The command that has drover-worker serve one of the requests in trainer/requests.proto.
inline CommandLine WorkerCommand(const std::string& mode,
                                 const google::protobuf::Message& request) {
  return {WorkerProgram(), mode, ToTextLine(request)};
}

// A name that nothing has yet, among the temporary files.
inline Path TemporaryPath() {
  const std::string folder = Variable("TMPDIR");
  return Path(folder.empty() ? "/tmp" : folder) / ("drover-" + RandomToken());
}

// For what is too long for a command line. The file lasts as long as this process, also across
// Exec.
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
