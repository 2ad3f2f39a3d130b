#include "coordinator/run/control_requests.h"

#include <unistd.h>

#include <cstdio>

#include "cluster/launch/signals.h"
#include "common/host.h"

namespace drover {
namespace {

// Taking a save request renames its file from kSave to kTakenSave.
constexpr const char* kSave = "save";
constexpr const char* kTakenSave = "saving";

// A request is an empty file, which can be created even on a disk that is nearly full.
absl::Status WriteRequest(const RunDir& run, const std::string& name) {
  RETURN_IF_ERROR(MakeFolders(run.control_requests()));
  ASSIGN_OR_RETURN(FileWriter file, FileWriter::Open(run.control_requests() / name));
  return std::move(file).Close().status();
}

std::string StopFile(const std::string& series) { return "stop-" + ChecksumOf(series); }

}  // namespace

absl::Status RequestSave(const RunDir& run) { return WriteRequest(run, kSave); }

bool TakeSaveRequest(const RunDir& run) {
  const Path request = run.control_requests() / kSave;
  // rename() alone would trust NFS's cached lookup of the request.
  return Exists(request) &&
         std::rename(request.c_str(), (run.control_requests() / kTakenSave).c_str()) == 0;
}

bool HasTakenSaveRequest(const RunDir& run) { return Exists(run.control_requests() / kTakenSave); }

void CloseSaveRequest(const RunDir& run) {
  ::unlink((run.control_requests() / kTakenSave).c_str());
}

bool IsSaveRequestOpen(const RunDir& run) {
  return Exists(run.control_requests() / kSave) || HasTakenSaveRequest(run);
}

absl::Status RequestStop(const RunDir& run, const std::string& series) {
  return WriteRequest(run, StopFile(series));
}

bool IsStopRequested(const RunDir& run, const std::string& series) {
  return Exists(run.control_requests() / StopFile(series));
}

bool IsStopWanted(const RunDir& run, const std::string& series) {
  return StopSignals::requested() || IsStopRequested(run, series);
}

std::string NewSeries() { return RandomToken().substr(0, 12); }

}  // namespace drover
