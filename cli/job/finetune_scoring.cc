// The part of FinetuneDir that scores models on the dev set.
#include "artifacts/checkpoint/checkpoint.h"
#include "cli/job/finetune_dir.h"
#include "cli/job/worker_command.h"
#include "cluster/launch/signals.h"
#include "cluster/slurm/batch_script.h"
#include "common/console.h"
#include "common/job/phases.h"
#include "dataloader/task/labelled_data.h"

namespace drover {

// Returns the request to score `model` on the dev set, with the results in staging().
ScoreRequest FinetuneDir::RequestFor(const Job& job, const Path& model) const {
  ScoreRequest request;
  NamedModel& named = *request.add_models();
  named.set_path(model.string());
  named.set_name(root_.filename().string());
  request.set_items((data() / kDevItemsFile).string());
  request.set_max_length(job.phases(0).length());
  request.mutable_hardware()->set_device(job.device());
  request.mutable_hardware()->set_threads(job.threads());
  request.set_results((staging() / results().filename()).string());
  return request;
}

// Runs `request` in a drover-worker process.
absl::Status FinetuneDir::Score(const ScoreRequest& request, LivenessPipe& liveness) const {
  const StopSignals signals;
  ASSIGN_OR_RETURN(const auto scorer, Process::Start(WorkerCommand("score", request)));
  std::optional<int> code;
  while (!code && !StopSignals::requested()) {
    liveness.Touch();
    code = scorer->Wait(0.1);
  }
  if (code == 0) return absl::OkStatus();
  if (StopSignals::requested()) return Stopped("stopped before scoring. Run it again to finish.");
  return Failure("scoring failed, but the model is safe: drover export %s --out DIR",
                 ShellQuote(run().root()));
}

// Scores each checkpoint that evaluation.keep_best may choose. Returns a list of objects with the
// `step` and that score, in order of step.
absl::StatusOr<Json> FinetuneDir::ScoreCandidates(const Job& job, LivenessPipe& liveness) const {
  const std::string& name = job.evaluation().keep_best();
  RETURN_IF_ERROR(MakeFolders(staging()));
  ASSIGN_OR_RETURN(const std::vector<int64_t> steps, CheckpointSteps(run()));
  Json candidates = Json::array();
  for (const int64_t step : steps) {
    if (!IsCandidateForBest(job, step)) continue;
    ScoreRequest request = RequestFor(job, run().checkpoint(step));
    request.set_quiet(true);
    RETURN_IF_ERROR(Score(request, liveness));
    ASSIGN_OR_RETURN(const Json scores, ReadJsonObject(request.results()));
    ASSIGN_OR_RETURN(const double score, ValueOr(scores, name, 0.0));
    Say("step %d: %s %.4f on the dev set", step, name, score);
    candidates.push_back({{"step", step}, {name, score}});
  }
  RETURN_IF_ERROR(RemoveRecursively(staging()));
  return candidates;
}

}  // namespace drover
