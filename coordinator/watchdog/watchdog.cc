#include "coordinator/watchdog/watchdog.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cluster/launch/launcher.h"
#include "cluster/launch/signals.h"
#include "cluster/slurm/batch_script.h"
#include "common/host.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"
#include "coordinator/watchdog/allocation.h"

namespace drover {
namespace {

// A process that dies of a signal has this exit code plus the signal's number.
constexpr int kSignalExitBase = 128;

// Raises the signal that the batch script caught before it started this process, if any.
void RaisePendingSignal() {
  const std::string name = GetEnv(kPendingSignalVariable);
  ::unsetenv(kPendingSignalVariable);  // A successor job inherits this process's environment.
  if (!name.empty()) std::raise(name == "USR2" ? SIGUSR2 : SIGTERM);
}

// The state of one call of RunWatchdog.
class Watchdog {
 public:
  Watchdog(const WatchdogRequest& request, const WatchdogEnvironment& environment)
      : request_(request),
        environment_(environment),
        clock_(*environment.clock),
        silence_seconds_(request.job.timeouts().silence_seconds()),
        allocation_(request.run, request.series, request.save_margin_seconds, environment.slurm,
                    clock_),
        standby_(request.run, request.standby_command, silence_seconds_, environment.slurm, clock_,
                 environment.start_standby) {}

  absl::Status Run() {
    if (IsStandby()) return RunAsStandby();
    RaisePendingSignal();
    const absl::StatusOr<bool> should_train =
        allocation_.Begin(request_.job.recovery().max_attempts());
    if (!should_train.ok()) return NotifyOfFailure(should_train.status());
    return *should_train ? Conclude(KeepCoordinatorRunning()) : absl::OkStatus();
  }

 private:
  absl::Status RunAsStandby() {
    if (!WaitToTakeOver(request_.run, silence_seconds_, environment_.slurm, clock_)) {
      return absl::OkStatus();
    }
    // With enable_stepmgr, the batch node manages the job's steps, so none can start without it.
    const bool can_start_steps = GetEnv("SLURM_STEPMGR").empty();
    absl::Status result = Conclude(can_start_steps ? KeepCoordinatorRunning()
                                                   : Stopped("the job's step manager is lost"));
    result.Update(allocation_.Release());
    return result;
  }

  bool ShouldStop() {
    if (StopSignals::warned() && allocation_.IsWarningPremature()) StopSignals::ForgetWarning();
    return StopSignals::requested() || allocation_.IsNearlyOver();
  }

  // Starts coordinators one after another, until one exits of its own accord, a stop is under way,
  // or recovery.max_attempts in a row have ended without making an attempt.
  absl::Status KeepCoordinatorRunning() {
    const RunDir& run = request_.run;
    const CommandLine* command = &request_.first_command;
    int attempts = run.attempts().size();
    int failed_starts = 0;
    while (true) {
      if (ShouldStop()) return Stopped("stopped before training began");
      allocation_.MaintainSuccessor();
      ASSIGN_OR_RETURN(const int code, RunCoordinator(*command));
      const int attempts_before = std::exchange(attempts, run.attempts().size());
      const bool made_attempt = attempts != attempts_before;
      // Exit code 1 before any attempt means that Slurm or the storage is down, which may pass.
      const bool is_outage = code == 1 && !made_attempt;
      if (code < kSignalExitBase && !is_outage) return FromExitCode(code);
      standby_.Stop();
      KillWorkerSteps(request_.series, environment_.slurm);
      subreaper_.KillAll();
      RETURN_IF_ERROR(run.CheckNotMoved());
      if (stopping_) return Stopped("stopped, without saving: %s", Cause(code));
      SayEvent(run, "failure", LastWrittenStatus(run).step(), Cause(code) + "; starting it again");

      // The coordinator enforces recovery.max_attempts itself, but only if it lives long enough to
      // record an attempt. So the watchdog counts the coordinators that do not.
      if (made_attempt) {
        failed_starts = 0;
      } else if (!is_outage || !allocation_.IsControllerDown()) {
        ++failed_starts;
      }
      if (failed_starts >= request_.job.recovery().max_attempts()) {
        return Failure("%s, %d times in a row before it could start workers", Cause(code),
                       failed_starts);
      }
      if (made_attempt) command = &request_.later_command;
      if (is_outage) SleepUnlessSignalled(silence_seconds_);
    }
  }

  // Runs one coordinator to its end, and returns its exit code. The coordinator is asked to save
  // and stop after a stop signal or when the time limit is near, and is killed if its heartbeats
  // cease.
  absl::StatusOr<int> RunCoordinator(const CommandLine& command) {
    ASSIGN_OR_RETURN(const auto coordinator, environment_.start_coordinator(command));
    frozen_ = false;
    double silent_seconds = 0;
    for (Stopwatch tick(clock_);;) {
      const std::optional<int> code = coordinator->Wait(0.1);
      if (!stopping_ && ShouldStop()) {
        stopping_ = true;
        coordinator->Signal(SIGUSR2);
      }
      if (code) return *code;
      request_.run.RememberIdentity();
      if (!stopping_) {
        standby_.Maintain();
        allocation_.MaintainSuccessor();
      }
      // SIGTERM may mean that Slurm is ending the job. It can then kill this process before the
      // save is done, so the next allocation is arranged first.
      if (StopSignals::terminated()) allocation_.ContinueIfEnding();
      // A pass of this loop counts as one second at most. A longer one probably means that the
      // whole job was suspended, and then the coordinator had no chance to send a heartbeat.
      silent_seconds += std::min(tick.Lap(), 1.0);
      if (coordinator->TakeHeartbeats()) silent_seconds = 0;
      if (silent_seconds > silence_seconds_) {
        frozen_ = true;
        coordinator->Signal(SIGKILL);
      }
    }
  }

  void SleepUnlessSignalled(double seconds) {
    const Stopwatch waited(clock_);
    while (waited.seconds() < seconds && !StopSignals::requested()) clock_.Sleep(0.2);
  }

  // Returns `result`, after arranging the next allocation if the run stopped with steps left to do,
  // and otherwise making sure that there is none.
  absl::Status Conclude(const absl::Status& result) {
    if (IsStopped(result)) {
      RETURN_IF_ERROR(NotifyOfFailure(allocation_.Continue()));
    } else if (result.ok() || !allocation_.WaitIfReplaced()) {
      allocation_.End();
      return NotifyOfFailure(result);
    }
    return result;
  }

  // Returns `result`. If it is an error that ends the run, and no coordinator has reported it, runs
  // notify.command first.
  absl::Status NotifyOfFailure(const absl::Status& result) const {
    const RunDir& run = request_.run;
    if (result.ok() || request_.job.notify().command().empty()) return result;
    const RunStatus last = LastWrittenStatus(run);
    const bool is_reported = last.series() == request_.series &&
                             (last.state() == state::kFailed || last.state() == state::kDiverged);
    if (!is_reported && CheckNoOtherWriter(run).ok()) {
      Notify(
          run, request_.job.notify().command(), state::kFailed, last.step(),
          result.message().empty() ? "the coordinator failed; its log says why" : result.message());
    }
    return result;
  }

  // Says why the last coordinator ended with exit code `code`.
  std::string Cause(int code) const {
    if (code < kSignalExitBase) return "the coordinator failed";
    return frozen_ ? "the coordinator froze (timeouts.silence_seconds or storage_seconds)"
                   : absl::StrCat("the coordinator died of signal ", code - kSignalExitBase);
  }

  const WatchdogRequest& request_;
  const WatchdogEnvironment& environment_;
  MonotonicClock& clock_;
  const double silence_seconds_;
  const StopSignals signals_;
  const Subreaper subreaper_;
  Allocation allocation_;
  Standby standby_;
  bool stopping_ = false;  // Whether a coordinator has been asked to save and stop.
  bool frozen_ = false;    // Whether the last coordinator was killed for sending no heartbeats.
};

}  // namespace

absl::Status RunWatchdog(const WatchdogRequest& request, const WatchdogEnvironment& environment) {
  return Watchdog(request, environment).Run();
}

}  // namespace drover
