#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/launch/pulse.h"
#include "coordinator/attempt.h"
#include "coordinator/dashboard/dashboard.h"
#include "coordinator/resume.h"
#include "coordinator/status_board.h"
#include "coordinator/timesheet.h"

namespace drover {

// Tells the user where a coordinator's run stands, through status.json and the dashboard. It writes
// nothing before PostClaim. Not thread-safe.
class Bulletin {
 public:
  // `request` and `pulse` must outlive this object.
  Bulletin(const RunRequest& request, std::string series, Pulse& pulse);

  // The run is starting or, if this coordinator has claimed an attempt before, recovering.
  void PostClaim(const Attempt& attempt, std::string_view last_failure);

  // Call once the run directory is set up to go on from `step`. The first call opens the dashboard.
  void StartAttempt(int64_t step);

  // Writes status.json at once, for a run whose workers are not training.
  void Post(const Attempt& attempt, const char* state, std::string_view message);

  // While they are. The file follows within a second.
  void Update(const Attempt& attempt, const std::function<void(RunStatus&)>& change);

  // Records how the run ended. Returns `ended`, adding what that means for the user's work.
  absl::Status Conclude(const Attempt& attempt, const absl::Status& ended);

  Timesheet& timesheet() { return timesheet_; }

 private:
  void OpenDashboard();

  const RunRequest& request_;
  std::string series_;
  Pulse& pulse_;
  StatusBoard board_;
  Timesheet timesheet_;
  std::optional<Dashboard> dashboard_;
  bool has_claimed_ = false;
};

}  // namespace drover
