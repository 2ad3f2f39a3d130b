#include "coordinator/run/submissions.h"

#include "common/manifest_io.h"
#include "coordinator/run/folder_id.h"

namespace drover {
namespace {

constexpr int kSubmissionVersion = 2;

}  // namespace

absl::StatusOr<std::optional<Submission>> NewestSubmission(const RunDir& run) {
  const int count = run.submissions().size();
  if (count == 0) return std::nullopt;
  ASSIGN_OR_RETURN(Submission newest,
                   ReadManifest<Submission>(run.submissions().record(count), kSubmissionVersion));
  // A copied run directory has the original's records, but their job trains the original.
  if (IsCopyOf(newest.folder(), run)) return std::nullopt;
  return newest;
}

absl::StatusOr<std::optional<LiveJob>> FindLiveJob(const RunDir& run) {
  ASSIGN_OR_RETURN(const std::optional<Submission> newest, NewestSubmission(run));
  if (!newest) return std::nullopt;
  const absl::StatusOr<std::optional<slurm::JobInfo>> info =
      SlurmClient().DescribeJob(newest->slurm_job());
  if (IsSlurmMissing(info.status())) return std::nullopt;
  RETURN_IF_ERROR(info.status());
  if (!*info || (*info)->has_ended()) return std::nullopt;
  return LiveJob{**info, newest->series()};
}

absl::StatusOr<std::string> SubmitRun(const RunDir& run, int earlier, const std::string& series,
                                      const CommandLine& sbatch_flags, const SlurmClient& slurm) {
  Submission submission;
  submission.set_attempts_before(run.attempts().size());
  ASSIGN_OR_RETURN(std::string id, slurm.Submit(BatchScriptOf(run), sbatch_flags));
  submission.set_format_version(kSubmissionVersion);
  submission.set_slurm_job(id);
  submission.set_series(series);
  *submission.mutable_folder() = IdOf(run);
  absl::Status recorded = run.submissions().Add(earlier + 1, ManifestText(submission));
  if (recorded.ok()) return id;
  // A job that is not on record could not be found or stopped, so it must not run.
  RETURN_IF_ERROR(slurm.Cancel(id));
  return recorded;
}

}  // namespace drover
