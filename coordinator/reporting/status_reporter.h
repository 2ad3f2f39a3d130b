#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/launch/liveness_pipe.h"
#include "coordinator/reporting/status_writer.h"
#include "coordinator/reporting/time_breakdown.h"
#include "coordinator/resume/resume.h"
#include "coordinator/run/attempt.h"

namespace drover {

// Tells the user where a coordinator's run stands, through status.json and the dashboard. It writes
// nothing before PostClaim. Not thread-safe.
class StatusReporter {
 public:
  // `request` and `pulse` must outlive this object.
  StatusReporter(const RunRequest& request, std::string series, LivenessPipe& liveness);

  // The run is starting or, if this coordinator has claimed an attempt before, recovering.
  void PostClaim(const Attempt& attempt, std::string_view last_failure);

  // Call once the run directory is set up to go on from `step`.
  void StartAttempt(int64_t step);

  // Writes status.json at once, for a run whose workers are not training.
  void Post(const Attempt& attempt, const char* state, std::string_view message);

  // While they are. The file follows within a second.
  void Update(const Attempt& attempt, const std::function<void(RunStatus&)>& change);

  // Records how the run ended. Returns `ended`, adding what that means for the user's work.
  absl::Status Conclude(const Attempt& attempt, const absl::Status& ended);

  void SetDashboardUrl(const std::string& url);

  TimeBreakdown& time_breakdown() { return time_breakdown_; }

 private:
  const RunRequest& request_;
  std::string series_;
  LivenessPipe& liveness_;
  StatusWriter board_;
  TimeBreakdown time_breakdown_;
  bool has_claimed_ = false;
};

}  // namespace drover
