// Orders from users reach the coordinator as files, because a login node may have no route to it.
#pragma once

#include <string>

#include "common/run_dir.h"

namespace drover {

absl::Status RequestSave(const RunDir& run);

// True once for each order. It stays open, also for later attempts, until it is closed.
bool TakeSaveRequest(const RunDir& run);
bool HasTakenSaveRequest(const RunDir& run);
void CloseSaveRequest(const RunDir& run);

// Whether there is an order, taken or not, that no checkpoint has met yet.
bool IsSaveRequestOpen(const RunDir& run);

// A series is all the attempts that follow from one `drover train` or `drover submit`. An order to
// stop holds for the rest of its series, across requeues, and means nothing to the next.
absl::Status RequestStop(const RunDir& run, const std::string& series);
bool IsStopRequested(const RunDir& run, const std::string& series);

// By such an order, or by a signal to this process.
bool IsStopWanted(const RunDir& run, const std::string& series);

// A name that no other series has.
std::string NewSeries();

}  // namespace drover
