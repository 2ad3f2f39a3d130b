#include "coordinator/watchdog/watchdog.h"

#include <csignal>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cluster/launch/launcher.h"
#include "cluster/launch/liveness_pipe.h"
#include "cluster/launch/signals.h"
#include "common/console.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"
#include "coordinator/watchdog/allocation.h"
#include "coordinator/watchdog/standby.h"

namespace drover {
namespace {

constexpr int kKilled = 128;  // Plus the signal, is the exit code of a process that died of one.

void SleepUnlessSignalled(double seconds) {
  const Stopwatch waited;
  while (waited.seconds() < seconds && !StopSignals::requested()) SleepFor(0.2);
}

class Watchdog {
 public:
  explicit Watchdog(const WatchdogRequest& request)
      : request_(request),
        allocation_(request.run, request.series, request.save_margin_seconds),
        standby_(request.run, request.standby_command, request.job.timeouts().silence_seconds()) {}

  absl::Status Run() {
    if (!IsStandby()) return KeepCoordinator();
    if (!WaitToTakeOver(request_.run, request_.job.timeouts().silence_seconds())) {
      return absl::OkStatus();
    }
    absl::Status ended = KeepCoordinator();
    ended.Update(allocation_.Release());
    return ended;
  }

 private:
  absl::Status KeepCoordinator() {
    const RunDir& run = request_.run;
    const CommandLine* command = &request_.first_command;
    int attempts = run.attempts().size();
    int false_starts = 0;
    while (true) {
      ASSIGN_OR_RETURN(const int code, RunCoordinator(*command));
      const int attempts_before = std::exchange(attempts, run.attempts().size());
      const bool made_attempt = attempts != attempts_before;
      // Without an attempt, exit code 1 is Slurm or the storage being away.
      const bool hindered = code == 1 && !made_attempt;
      if (code < kKilled && !hindered) return Conclude(FromExitCode(code));
      standby_.Dismiss();
      KillWorkerSteps(request_.series);
      subreaper_.KillAll();
      RETURN_IF_ERROR(run.CheckInPlace());
      if (stopping_) return Conclude(Stopped("stopped, without saving: %s", Cause(code)));
      SayEvent(run, "failure", LastWrittenStatus(run).step(), Cause(code) + "; starting it again");

      // The coordinator counts its attempts itself, but only if it lives long enough to make one.
      false_starts = made_attempt ? 0 : false_starts + 1;
      if (false_starts >= request_.job.recovery().max_attempts()) {
        return Failure("%s, %d times in a row before it could start workers", Cause(code),
                       false_starts);
      }
      if (made_attempt) command = &request_.later_command;
      if (hindered) SleepUnlessSignalled(request_.job.timeouts().silence_seconds());
    }
  }

  // Returns its exit code. Passes a stop on to it, and kills it if it freezes.
  absl::StatusOr<int> RunCoordinator(const CommandLine& command) {
    ASSIGN_OR_RETURN(const auto coordinator, WatchedProcess::Start(command));
    Process& process = coordinator->process();
    frozen_ = false;
    while (true) {
      const std::optional<int> code = process.Wait(0.1);
      if (!stopping_ && (StopSignals::requested() || allocation_.IsNearlyOver())) {
        stopping_ = true;
        process.Signal(SIGUSR2);
      }
      if (code) return *code;
      request_.run.RememberIdentity();
      if (!stopping_) standby_.Maintain();
      // Slurm is ending the job, and may kill us before the save is done.
      if (StopSignals::terminated()) allocation_.ContinueIfEnding();
      if (coordinator->SilentSeconds() > request_.job.timeouts().silence_seconds()) {
        frozen_ = true;
        process.Signal(SIGKILL);
      }
    }
  }

  absl::Status Conclude(const absl::Status& ended) {
    if (IsStopped(ended)) RETURN_IF_ERROR(allocation_.Continue());
    return ended;
  }

  std::string Cause(int code) const {
    if (code < kKilled) return "the coordinator failed";
    return frozen_ ? "the coordinator froze (timeouts.silence_seconds or storage_seconds)"
                   : absl::StrCat("the coordinator died of signal ", code - kKilled);
  }

  const WatchdogRequest& request_;
  const StopSignals signals_;
  const Subreaper subreaper_;
  Allocation allocation_;
  Standby standby_;
  bool stopping_ = false;
  bool frozen_ = false;
};

}  // namespace

absl::Status Guard(const WatchdogRequest& request) {
  StopBlockingOnConsole();
  return Watchdog(request).Run();
}

}  // namespace drover
