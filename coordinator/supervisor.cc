#include "coordinator/supervisor.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "artifacts/cost_model.h"
#include "cluster/launch/installation.h"
#include "cluster/launch/signals.h"
#include "cluster/launch/slurm.h"
#include "common/console.h"
#include "common/host.h"
#include "common/phases.h"
#include "coordinator/attempt.h"
#include "coordinator/dashboard/access.h"
#include "coordinator/dashboard/dashboard.h"
#include "coordinator/event_log.h"
#include "coordinator/orders.h"
#include "coordinator/rollback.h"
#include "coordinator/watch.h"

namespace drover {
namespace {

constexpr int kMostRefusals = 2;

const char* FinalState(const absl::Status& status) {
  if (status.ok()) return state::kFinished;
  if (absl::IsCancelled(status)) return state::kStopped;
  return absl::IsOutOfRange(status) ? state::kDiverged : state::kFailed;
}

class Supervisor {
 public:
  Supervisor(const RunRequest& request, Launcher launcher, const std::string& series, Pulse& pulse)
      : request_(request),
        run_(request.run),
        series_(series),
        pulse_(pulse),
        launcher_(std::move(launcher)),
        board_(run_),
        timesheet_(LastWrittenStatus(run_), series, request.age),
        attempt_(run_.attempts().size()),
        streak_(StreakOf(run_, attempt_, series)),
        last_failure_(LastWrittenStatus(run_).message()) {}

  absl::Status Run() {
    while (true) {
      ASSIGN_OR_RETURN(start_, FindStartPatiently());
      step_ = saved_step_ = start_.step();
      if (IsFinished()) return absl::OkStatus();
      if (IsStopWanted()) return Stopped("stopped");
      RETURN_IF_ERROR(CountAttempt());

      const Ending ending = Attempt();
      RETURN_IF_ERROR(CheckStillNewest(run_, attempt_));
      if (Exists(run_.rollbacks().record(start_.rollbacks() + 1))) continue;
      if (IsFinished()) return absl::OkStatus();
      if (ending.status.ok()) return Stopped("stopped");
      if (StopSignals::insisted()) return ending.status;
      RETURN_IF_ERROR(absl::IsOutOfRange(ending.status) ? RollBack(ending) : Recover(ending));
    }
  }

  // Records how the run ended, and adds what that means for the user's work.
  absl::Status Conclude(const absl::Status& ended) {
    ClearProgress();
    if (!has_claimed_) return ended;
    Publish(FinalState(ended), ended.ok() ? "" : ended.message());
    if (absl::IsAlreadyExists(ended)) return ended;
    LogEvent(run_, FinalState(ended), step_, ended.message());
    if (ended.ok()) return ended;
    const std::string saved =
        saved_step_ == 0
            ? "No step was saved"
            : absl::StrFormat("Step %d of %d is saved", saved_step_, TotalSteps(start_.job()));
    if (absl::IsCancelled(ended)) {
      return Stopped("stopped. %s; run the same command to resume.", saved);
    }
    return {ended.code(), absl::StrFormat("%s\n%s.", ended.message(), saved)};
  }

 private:
  bool IsFinished() const { return saved_step_ == TotalSteps(start_.job()); }
  bool IsStopWanted() const { return StopSignals::requested() || IsStopOrdered(run_, series_); }

  absl::Status CountAttempt() {
    streak_ = Extend(streak_, start_.step(), start_.rollbacks());
    const int limit = start_.job().recovery().max_attempts();
    if (streak_.attempts() <= limit) return absl::OkStatus();
    RETURN_IF_ERROR(Claim(AttemptRecord()));  // To be allowed to say so.
    return Failure(
        "%d attempts in a row saved nothing (recovery.max_attempts). The last one ended so: %s",
        limit,
        last_failure_.empty() || last_failure_ == "stopped"
            ? "it was killed or stopped first. A time limit may be too short."
            : last_failure_);
  }

  // One launch of the workers, from start_. None of them is left when it returns.
  Ending Attempt() {
    Ending ending;
    const absl::Status launched = [&]() -> absl::Status {
      RETURN_IF_ERROR(WaitForSpace());
      JoinReply briefing;
      *briefing.mutable_job() = start_.job();
      briefing.set_resume_step(start_.step());
      briefing.set_data_fingerprint(start_.data_fingerprint());
      const int workers = launcher_.workers();
      const Assigner assigner(start_.job(), request_.train, request_.heldout, workers);
      const bool local = launcher_.method() == Launcher::Method::kLocal;
      ASSIGN_OR_RETURN(const auto service, Service::Start(briefing, assigner, workers, local));

      AttemptRecord record;
      record.set_address(service->address());
      record.set_token(service->token());
      RETURN_IF_ERROR(Claim(record));
      RETURN_IF_ERROR(SetUpRunDir(request_, start_));
      timesheet_.StartAttempt(run_, start_.step());
      if (!dashboard_) OpenDashboard();
      Publisher publisher(run_, attempt_, workers, start_);
      RETURN_IF_ERROR(publisher.ClearTheWay());
      ASSIGN_OR_RETURN(MetricsLog metrics, MetricsLog::Open(run_, attempt_, start_.step()));
      SayEvent(run_, "start", start_.step(),
               absl::StrFormat("attempt %d: %s", attempt_, launcher_.Describe()));

      const Path log = run_.log(attempt_, "workers.log");
      const absl::Cleanup end_workers = [&] { EndWorkers(ending); };
      ASSIGN_OR_RETURN(const auto launched,
                       launcher_.Start({WorkerProgram(), "train", Absolute(run_.root()),
                                        std::to_string(attempt_), std::to_string(workers)},
                                       log));
      Watch watch({run_, start_, attempt_, series_, *service, metrics, publisher, board_,
                   timesheet_, pulse_});
      ending = watch.UntilEnd(*launched, log);
      timesheet_.Observe(service->workers()[0].heartbeat.seconds());
      step_ = watch.step();
      saved_step_ = publisher.newest_step();
      if (!ending.status.ok()) Publish(state::kRecovering, ending.status.message());
      return absl::OkStatus();
    }();
    return launched.ok() ? ending : Ending{launched};
  }

  absl::Status Claim(AttemptRecord record) {
    *record.mutable_streak() = streak_;
    absl::Status claimed = ClaimAttempt(run_, attempt_ + 1, std::move(record));
    if (!claimed.ok()) {
      if (attempt_ > 0 || absl::IsAlreadyExists(claimed)) return claimed;
      return BadInput("cannot write to %s (%s). Choose another --run-dir.", run_.root().string(),
                      claimed.message());
    }
    ++attempt_;
    Publish(has_claimed_ ? state::kRecovering : state::kStarting,
            has_claimed_ ? last_failure_ : "");
    has_claimed_ = true;
    return absl::OkStatus();
  }

  // Training does not need it, and goes on without.
  void OpenDashboard() {
    absl::StatusOr<Dashboard> opened = Dashboard::Start({run_}, Priority::kLowest);
    if (!opened.ok()) {
      Say("warning: there is no dashboard: %s", opened.status().message());
      return;
    }
    dashboard_ = *std::move(opened);
    board_.Update([&](RunStatus& status) { status.set_dashboard_url(dashboard_->url()); });
    // A job's log may be readable by others, so it does not get the token.
    SayLine(slurm::OwnJob() ? LoginNodeHint(run_, Variable("SLURM_SUBMIT_HOST"))
                            : "dashboard: " + dashboard_->url_with_token());
  }

  void EndWorkers(const Ending& ending) const {
    if (!ending.status.ok() && launcher_.method() != Launcher::Method::kLocal) KillWorkerSteps();
    orphanage_.KillAll();
    if (CheckStillNewest(run_, attempt_).ok()) RemovePartialCheckpoints(run_).IgnoreError();
  }

  absl::Status RollBack(const Ending& ending) {
    ASSIGN_OR_RETURN(const std::vector<Rollback> earlier, ReadRollbacks(run_));
    ASSIGN_OR_RETURN(const Rollback rollback,
                     PlanAutomaticRollback(run_, start_.job(), earlier, ending.suspect_steps,
                                           ending.status.message()));
    const absl::Status recorded = RecordRollback(run_, start_.rollbacks(), rollback);
    if (!recorded.ok())
      return absl::IsAlreadyExists(recorded) ? absl::OkStatus() : Recover({recorded});
    last_failure_ = rollback.reason();
    SayEvent(run_, "rollback", rollback.to_step(),
             rollback.reason() + ". Going " + Describe(rollback));
    return absl::OkStatus();
  }

  // Prepares for another attempt, or returns the failure if that is no use.
  absl::Status Recover(const Ending& ending) {
    out_of_space_ = absl::IsResourceExhausted(ending.status);
    const std::string node = ending.rank && !out_of_space_ ? launcher_.NodeOf(*ending.rank) : "";
    const bool refused = ExitCode(ending.status) == 2;
    // Bad input stays bad. But in a job that has trained, a node or two that refuse have broken.
    if (refused && (node.empty() || step_ == 0 || launcher_.nodes().size() == 1 ||
                    absl::IsDataLoss(ending.status) || ++refusals_ > kMostRefusals)) {
      return ending.status;
    }
    last_failure_ = ending.status.message();
    SayEvent(run_, "failure", step_,
             absl::StrFormat("attempt %d failed: %s", attempt_, last_failure_));
    if (IsStopWanted()) return absl::OkStatus();

    const bool saved = saved_step_ > start_.step();
    const bool blamed_again = std::exchange(blamed_node_, node) == node && !saved;
    ASSIGN_OR_RETURN(const bool dropped, DropUnfitNodes(refused || blamed_again ? node : ""));

    // What keeps attempts from even starting, such as a file server's outage, needs time to pass.
    false_starts_ = step_ > start_.step() || dropped ? 0 : false_starts_ + 1;
    const bool is_last = !saved && streak_.attempts() >= start_.job().recovery().max_attempts();
    if (false_starts_ > 1 && !is_last) {
      Pause(start_.job().timeouts().silence_seconds() * std::min(false_starts_ - 1, 4) / 4);
    }
    return absl::OkStatus();
  }

  // Those that do not answer, or else `suspect`, which may be empty. Returns whether there were
  // any.
  absl::StatusOr<bool> DropUnfitNodes(const std::string& suspect) {
    std::vector<std::string> unfit =
        launcher_.FindLostNodes(std::max(8.0, start_.job().timeouts().silence_seconds() / 2));
    if (unfit.empty()) unfit.push_back(suspect);
    const size_t before = launcher_.nodes().size();
    for (const std::string& node : unfit) {
      if (launcher_.Drop(node)) SayEvent(run_, "node_lost", step_, "going on without node " + node);
    }
    if (2 * launcher_.nodes().size() < first_node_count_) {
      SayLine("fewer than half of the nodes are left, so this allocation is given up");
      return Stopped("stopped");
    }
    return launcher_.nodes().size() < before;
  }

  // It follows failures, and so has to outlast those of the storage.
  absl::StatusOr<CheckpointManifest> FindStartPatiently() {
    for (const Stopwatch waited;; Pause(request_.file.job.timeouts().silence_seconds() / 4)) {
      absl::StatusOr<CheckpointManifest> start = FindStart(request_);
      if (ExitCode(start.status()) != 1 || IsStopWanted() ||
          waited.seconds() > request_.file.job.timeouts().storage_seconds()) {
        return start;
      }
      Say("trying again: %s", start.status().message());
    }
  }

  // A new run is refused at once. One that has work to protect waits for somebody to make room.
  absl::Status WaitForSpace() {
    const int64_t needed = (int64_t{1} << 20) + CheckpointBytes(start_.job().model());
    Path folder = Absolute(run_.root());
    while (!Exists(folder)) folder = folder.parent_path();
    const double patience = attempt_ > 0 ? start_.job().timeouts().storage_seconds() : 0;
    for (const Stopwatch waited; !IsStopWanted(); Pause(1 + (waited.seconds() / 10))) {
      ASSIGN_OR_RETURN(const int64_t free, FreeBytes(folder));
      // Only writing shows a quota.
      const bool over_quota = free >= needed && out_of_space_ &&
                              absl::IsResourceExhausted(TryToFit(folder / "trial.partial", needed));
      if (free >= needed && !over_quota) return absl::OkStatus();
      const std::string problem = absl::StrFormat(
          "the disk of %s has %s, and a checkpoint needs %s", run_.root().string(),
          over_quota ? "a quota that is full" : HumanBytes(free) + " free", HumanBytes(needed));
      if (waited.seconds() >= patience) return BadInput("%s. Make room, and start again.", problem);
      if (waited.seconds() < 0.5) Say("waiting for space: %s", problem);
    }
    return Failure("the disk of %s is full", run_.root().string());
  }

  void Pause(double seconds) {
    for (const Stopwatch waited; waited.seconds() < seconds && !IsStopWanted(); SleepFor(0.2)) {
      pulse_.Touch();
    }
  }

  void Publish(const char* state, std::string_view message) {
    pulse_.Touch();
    board_.Update([&](RunStatus& status) {
      status.set_state(state);
      status.set_message(message);
      status.set_attempt(attempt_);
      status.set_series(series_);
      status.set_rollbacks(start_.rollbacks());
      status.set_step(step_);
      status.set_saved_step(saved_step_);
      status.set_total_steps(TotalSteps(start_.job()));
      timesheet_.CopyTo(status);
      status.set_shards(request_.train.shards_size());
      status.clear_examples_per_epoch();
      for (const Phase& phase : start_.job().phases()) {
        const ExampleOrder order(request_.train, ExampleRecipe::ForTraining(start_.job(), phase));
        status.add_examples_per_epoch(order.examples_per_epoch());
      }
      status.clear_progress();
      status.clear_workers();
    });
    board_.Write();
  }

  const RunRequest& request_;
  const RunDir& run_;
  const std::string& series_;
  Pulse& pulse_;
  Launcher launcher_;
  const size_t first_node_count_ = launcher_.nodes().size();
  const Orphanage orphanage_;
  StatusBoard board_;
  Timesheet timesheet_;
  std::optional<Dashboard> dashboard_;

  int attempt_;  // The run's newest.
  bool has_claimed_ = false;
  CheckpointManifest start_;
  int64_t step_ = 0;
  int64_t saved_step_ = 0;

  // What has gone wrong lately.
  Streak streak_;
  std::string last_failure_;
  std::string blamed_node_;
  int false_starts_ = 0;
  int refusals_ = 0;
  bool out_of_space_ = false;
};

}  // namespace

absl::Status Supervise(const RunRequest& request, Launcher launcher, const std::string& series,
                       Pulse& pulse) {
  RETURN_IF_ERROR(CheckIsRunOrEmpty(request.run));
  RETURN_IF_ERROR(CheckNoOtherWriter(request.run));
  const StopSignals signals;
  Supervisor supervisor(request, std::move(launcher), series, pulse);
  return supervisor.Conclude(supervisor.Run());
}

}  // namespace drover
