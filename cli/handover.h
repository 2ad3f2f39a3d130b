#pragma once

#include <string>

#include "cluster/launch/installation.h"
#include "cluster/launch/process.h"
#include "google/protobuf/text_format.h"
#include "trainer/requests.pb.h"

namespace drover {

// The command that has drover-worker serve one of the requests in trainer/requests.proto.
inline CommandLine WorkerCommand(const std::string& mode,
                                 const google::protobuf::Message& request) {
  std::string text;
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);  // It may have to pass through a launcher.
  printer.PrintToString(request, &text);
  return {WorkerProgram(), mode, text};
}

}  // namespace drover
