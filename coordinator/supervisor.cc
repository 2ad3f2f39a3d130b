#include "coordinator/supervisor.h"

#include "artifacts/checkpoint.h"
#include "cluster/launch/installation.h"
#include "cluster/launch/mpirun.h"
#include "cluster/launch/signals.h"
#include "common/console.h"
#include "common/phases.h"
#include "coordinator/attempt.h"
#include "coordinator/health.h"
#include "coordinator/metrics_log.h"
#include "coordinator/narrator.h"
#include "coordinator/publisher.h"
#include "coordinator/resume.h"
#include "coordinator/service.h"

namespace drover {
namespace {

constexpr double kTickSeconds = 0.1;

// Watches one launch of the workers.
class Watch {
 public:
  Watch(const Job& job, Service& service, MetricsLog& metrics, Publisher& publisher)
      : job_(job), service_(service), metrics_(metrics), publisher_(publisher), narrator_(job) {}

  // OK if the workers ended in good order, which they do at the last step or when told to stop.
  absl::Status UntilExit(Process& launcher, const Path& log) {
    while (true) {
      // Workers have their reports acknowledged before they exit, so none is missed in this order.
      const std::optional<int> exit_code = launcher.Wait(0);
      for (const auto& [rank, event] : service_.TakeEvents(exit_code ? 0 : kTickSeconds)) {
        RETURN_IF_ERROR(Handle(rank, event));
      }
      const std::vector<WorkerState> workers = service_.workers();
      if (exit_code)
        return exit_code == 0 ? absl::OkStatus() : ExplainExit(*exit_code, workers, log);
      RETURN_IF_ERROR(CheckDeadlines(workers, job_.timeouts()));
      RETURN_IF_ERROR(GiveOrders());
      narrator_.Refresh(workers[0].activity);
    }
  }

 private:
  absl::Status GiveOrders() {
    if (StopSignals::insisted()) return Failure("interrupted again, so stopped without saving");
    if (StopSignals::requested() && !std::exchange(stopping_, true)) {
      SayLine("Saving and stopping after this step. Press Ctrl-C again to stop without saving.");
      service_.OrderStop();
    }
    if (publisher_.TakeTimedSave()) service_.OrderSave();
    return absl::OkStatus();
  }

  absl::Status Handle(int rank, const Event& event) {
    switch (event.kind_case()) {
      case Event::kReady:
        OnReady(rank, event.ready());
        break;
      case Event::kStep:
        narrator_.OnStep(event.step());
        return metrics_.Add(job_, event.step());
      case Event::kEvaluation:
        narrator_.OnEvaluation(event.evaluation());
        return metrics_.Add(job_, event.evaluation());
      case Event::kShardWritten:
        if (rank == 0) RETURN_IF_ERROR(metrics_.Sync());  // Its step's lines came before it.
        return publisher_.Add(rank, event.shard_written());
      case Event::kFailure:
        return Annotate(
            {static_cast<absl::StatusCode>(event.failure().code()), event.failure().message()},
            DescribeWorker(rank, service_.workers()[rank]));
      case Event::kNote:
        SayLine(event.note());
        break;
      case Event::KIND_NOT_SET:
        break;
    }
    return absl::OkStatus();
  }

  void OnReady(int rank, const Ready& ready) const {
    constexpr int kRanksShown = 8;
    if (rank >= kRanksShown) return;
    const WorkerState worker = service_.workers()[rank];
    Say("rank %d: process %d on %s; %s; threads: %d; %s allreduce of 4 MB in %.1f ms", rank,
        worker.pid, worker.host, ready.hardware(), ready.threads(), ready.collective(),
        1e3 * ready.allreduce_seconds());
  }

  const Job& job_;
  Service& service_;
  MetricsLog& metrics_;
  Publisher& publisher_;
  Narrator narrator_;
  bool stopping_ = false;
};

// What every checkpoint of this attempt will say, with the step to start from. Writes nothing.
absl::StatusOr<CheckpointManifest> FindStart(const RunRequest& request) {
  CheckpointManifest start;
  *start.mutable_job() = request.file.job;
  start.set_data_fingerprint(request.data_fingerprint);
  start.set_tokenizer_fingerprint(request.tokenizer_fingerprint);

  ASSIGN_OR_RETURN(const std::optional<Checkpoint> newest, Checkpoint::OpenNewest(request.run));
  if (newest) {
    ASSIGN_OR_RETURN(const std::vector<std::string> changes,
                     CheckResume(newest->manifest(), request.file, request.data_fingerprint));
    start.set_step(newest->manifest().step());
    const bool finished = start.step() == TotalSteps(start.job());
    if (!finished) Say("resuming after step %d", start.step());
    for (const std::string& change : changes) {
      Say("  %s%s", change,
          finished ? ", which has no effect without more steps or a new --run-dir" : "");
    }
  } else if (request.run.exists()) {
    Say("%s has no checkpoint, so training starts from the first step",
        request.run.root().string());
  }
  return start;
}

absl::Status SetUpRunDir(const RunRequest& request, bool resuming) {
  const RunDir& run = request.run;
  RETURN_IF_ERROR(MakeFolders(run.logs()));
  RETURN_IF_ERROR(WriteFileAtomically(run.job(), JobToYaml(request.file.job)));
  // An attempt that saved nothing may have had another kind of tokenizer.
  if (!resuming) RETURN_IF_ERROR(RemoveRecursively(run.tokenizer()));
  return CopyFiles(request.tokenizer_folder, run.tokenizer());
}

// Adds to how the workers ended what that means for the user's work.
absl::Status Conclude(const absl::Status& ended, int64_t saved_step, int64_t total_steps) {
  if (ended.ok() && saved_step == total_steps) return ended;
  const std::string saved =
      saved_step == 0 ? "No step was saved"
                      : absl::StrFormat("Step %d of %d is saved", saved_step, total_steps);
  if (ended.ok())
    return absl::CancelledError("stopped. " + saved + "; run the same command to resume.");
  return {ended.code(), absl::StrFormat("%s\n%s.", ended.message(), saved)};
}

}  // namespace

absl::Status Supervise(const RunRequest& request) {
  const Job& job = request.file.job;
  const RunDir& run = request.run;
  ASSIGN_OR_RETURN(const int attempt, NextAttempt(run));
  ASSIGN_OR_RETURN(const CheckpointManifest start, FindStart(request));
  if (start.step() == TotalSteps(job)) {
    Say("%s has already finished its %d steps", run.root().string(), start.step());
    return absl::OkStatus();
  }

  const StopSignals signals;
  JoinReply briefing;
  *briefing.mutable_job() = job;
  briefing.set_resume_step(start.step());
  briefing.set_data_fingerprint(request.data_fingerprint);
  const Assigner assigner(job, request.train, request.heldout, request.workers);
  ASSIGN_OR_RETURN(const auto service, Service::Start(briefing, assigner, request.workers));

  RETURN_IF_ERROR(ClaimAttempt(run, attempt, service->address(), service->token()));
  RETURN_IF_ERROR(SetUpRunDir(request, start.step() > 0));
  ASSIGN_OR_RETURN(MetricsLog metrics, MetricsLog::Open(run, attempt, start.step()));
  Publisher publisher(run, attempt, request.workers, start);
  RETURN_IF_ERROR(publisher.RemoveLeftovers());

  const Path log = run.log(attempt, "workers.log");
  const CommandLine worker = {WorkerProgram(), "train", Absolute(run.root()),
                              std::to_string(attempt), std::to_string(request.workers)};
  ASSIGN_OR_RETURN(const auto launcher,
                   Process::Start(MpirunCommand(request.workers, worker), log));
  const absl::Status ended = Watch(job, *service, metrics, publisher).UntilExit(*launcher, log);
  ClearProgress();
  return Conclude(ended, publisher.newest_step(), TotalSteps(job));
}

}  // namespace drover
