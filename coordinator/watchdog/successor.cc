#include "coordinator/watchdog/successor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cluster/slurm/batch_script.h"
#include "common/console.h"
#include "common/host.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/excluded_nodes.h"
#include "coordinator/run/run_status.h"
#include "coordinator/run/submissions.h"

namespace drover {
namespace {

constexpr double kMaxRetrySeconds = 600;
constexpr std::string_view kDependencyPrefix = "afterany:";

// Returns the run's newest submission, or an empty one.
Submission NewestOrEmpty(const RunDir& run) {
  return NewestSubmission(run).value_or(std::nullopt).value_or(Submission());
}

bool IsSubmittedHeld(const RunDir& run) {
  return std::ranges::any_of(
      SbatchFlagsOf(ReadFile(BatchScriptOf(run)).value_or("")),
      [](const std::string& flag) { return flag == "--hold" || flag == "-H"; });
}

}  // namespace

absl::StatusOr<bool> Successor::ShouldOwnJobTrain() const {
  const std::string newest = NewestOrEmpty(run_).slurm_job();
  if (newest == own_job_) return true;
  // A successor is a job that waited for an earlier one of the same series.
  const std::string dependency = GetEnv("SLURM_JOB_DEPENDENCY");
  const AllocationRecord record = ReadAllocationRecord(run_);
  if (record.successor() != own_job_) {
    return !dependency.starts_with(kDependencyPrefix) ||
           SeriesOfJob(run_, dependency.substr(kDependencyPrefix.size())) != series_;
  }
  if (newest != record.predecessor() || IsStopRequested(run_, series_)) return false;
  const std::optional<slurm::JobInfo> ended = slurm_.DescribeJob(newest).value_or(std::nullopt);
  if (ended ? ended->was_cancelled() || ended->is_pending() || ended->is_running()
            : slurm_.IsAccountedAsCancelled(newest)) {
    return false;
  }
  RETURN_IF_ERROR(RecordAsNewest(own_job_));
  SayEvent(run_, "requeue", LastWrittenStatus(run_).saved_step(),
           absl::StrFormat("job %s ended%s, so job %s takes over", newest,
                           ended ? " as " + ended->state : "", own_job_));
  return true;
}

void Successor::Maintain() {
  if (!id_.empty() || since_tried_.seconds() < retry_seconds_) return;
  since_tried_.Lap();
  retry_seconds_ = std::clamp(2 * retry_seconds_, 1.0, kMaxRetrySeconds);
  // A job can start before `drover submit` has recorded it, so this is checked each time.
  if (NewestOrEmpty(run_).slurm_job() != own_job_) return;
  const absl::StatusOr<std::string> id = FindOrQueue();
  id_ = id.value_or("");
  if (id.ok()) return;
  retry_seconds_ = std::max(retry_seconds_, 60.0);
  if (!std::exchange(has_warned_, true)) {
    Say("warning: no job is queued to take over if Slurm ends this one without warning: %s",
        id.status().message());
  }
}

absl::StatusOr<std::string> Successor::HandOver() {
  ASSIGN_OR_RETURN(std::string id, FindOrQueue());
  RETURN_IF_ERROR(RecordAsNewest(id));
  UpdateExclusions(run_, id, slurm_);
  id_.clear();
  return id;
}

bool Successor::HasReplacedOwnJob() const {
  return NewestOrEmpty(run_).slurm_job() != own_job_ && SeriesOfJob(run_, own_job_).has_value();
}

void Successor::Withdraw() {
  const std::string id = std::exchange(id_, "");
  if (ReadAllocationRecord(run_).predecessor() == own_job_) {
    WithdrawSuccessor(run_, slurm_);
  } else if (!id.empty() && !run_.CheckNotMoved().ok()) {
    slurm_.Cancel(id).IgnoreError();
  }
}

absl::StatusOr<std::string> Successor::FindOrQueue() const {
  const AllocationRecord stored = ReadAllocationRecord(run_);
  if (stored.predecessor() == own_job_ && !stored.successor().empty()) {
    ASSIGN_OR_RETURN(const std::optional<slurm::JobInfo> job,
                     slurm_.DescribeJob(stored.successor()));
    if (job && job->is_pending()) return stored.successor();
  }
  CommandLine flags = ExclusionFlags(run_, slurm_);
  flags.push_back(absl::StrCat("--dependency=", kDependencyPrefix, own_job_));
  // The script may name several clusters.
  const std::string cluster = NewestOrEmpty(run_).cluster();
  if (!cluster.empty()) flags.push_back("--clusters=" + cluster);
  ASSIGN_OR_RETURN(const slurm::QueuedJob job, slurm_.Submit(BatchScriptOf(run_), flags));
  absl::Status recorded = UpdateAllocationRecord(run_, [&](AllocationRecord& record) {
    record.set_predecessor(own_job_);
    record.set_successor(job.id);
  });
  if (!recorded.ok()) {
    slurm_.Cancel(job.id).IgnoreError();
    return recorded;
  }
  // The user's --hold was meant for the first job.
  if (IsSubmittedHeld(run_)) slurm_.Release(job.id).IgnoreError();
  return job.id;
}

absl::Status Successor::RecordAsNewest(const std::string& id) const {
  RETURN_IF_ERROR(RecordSubmission(run_, run_.submissions().size(), series_,
                                   {id, NewestOrEmpty(run_).cluster()}, run_.attempts().size(),
                                   slurm_));
  return UpdateAllocationRecord(run_, [](AllocationRecord& record) { record.clear_successor(); });
}

}  // namespace drover
