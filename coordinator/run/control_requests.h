// Save and stop requests from the user. They reach the coordinator as files in RUN/orders/, because
// a login node may have no network route to it.
#pragma once

#include <string>

#include "common/run_dir.h"

namespace drover {

// Asks the run to write a checkpoint that is never pruned.
absl::Status RequestSave(const RunDir& run);

// Marks a new save request as taken, and returns whether there was one. A taken request stays open,
// even across attempts, until CloseSaveRequest.
bool TakeSaveRequest(const RunDir& run);

// Whether a save request has been taken and not yet closed.
bool HasTakenSaveRequest(const RunDir& run);

// Removes the taken save request. Call it once the checkpoint is published.
void CloseSaveRequest(const RunDir& run);

// Whether there is a save request, taken or not, that no checkpoint has met yet.
bool IsSaveRequestOpen(const RunDir& run);

// Asks the run to save and stop. A series is all the attempts that follow from one `drover train`
// or `drover submit`. The request holds for the rest of `series`, across requeues, and does not
// affect a later series.
absl::Status RequestStop(const RunDir& run, const std::string& series);
bool IsStopRequested(const RunDir& run, const std::string& series);

// Whether `series` has a stop request, or this process has received a stop signal.
bool IsStopWanted(const RunDir& run, const std::string& series);

// Returns a random name for a new series.
std::string NewSeries();

}  // namespace drover
