// Runs the real watchdog, allocation and standby against scripted coordinators, a fake Slurm and a
// fake clock.
#pragma once

#include <sysexits.h>

#include <csignal>
#include <limits>

#include "cluster/launch/signals.h"
#include "coordinator/run/attempt.h"
#include "coordinator/run/submissions.h"
#include "coordinator/watchdog/watchdog.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support.h"

namespace drover {

inline constexpr double kNever = std::numeric_limits<double>::infinity();
inline constexpr int kDiedOfSigkill = 128 + SIGKILL;
inline constexpr double kSaveSeconds = 20;

// What one coordinator does. Its times are in seconds from its start.
struct CoordinatorScript {
  double exits_after = kNever;
  int exit_code = 0;
  double freezes_after = kNever;
  bool makes_attempt = true;
};

// Follows a script. Unless it is frozen, it sends heartbeats, and answers SIGUSR2 by saving for
// kSaveSeconds and exiting as a stopped run does.
class FakeCoordinator final : public WatchedProcess {
 public:
  FakeCoordinator(const CoordinatorScript& script, FakeClock& clock)
      : script_(script), clock_(clock), age_(clock) {}

  std::optional<int> Wait(double seconds) override {
    clock_.Sleep(seconds);
    if (age_.seconds() < script_.exits_after) return std::nullopt;
    return script_.exit_code;
  }

  void Signal(int signal) override {
    if (signal == SIGKILL) ExitIn(0, kDiedOfSigkill);
    if (signal == SIGUSR2 && !is_frozen()) ExitIn(kSaveSeconds, EX_TEMPFAIL);
  }

  bool TakeHeartbeats() override { return !is_frozen(); }

 private:
  bool is_frozen() const { return age_.seconds() >= script_.freezes_after; }

  void ExitIn(double seconds, int code) {
    if (age_.seconds() + seconds >= script_.exits_after) return;
    script_.exits_after = age_.seconds() + seconds;
    script_.exit_code = code;
  }

  CoordinatorScript script_;
  FakeClock& clock_;
  Stopwatch age_;
};

// The job has three nodes, a save margin of 100 seconds, the default timeouts.silence_seconds of
// 60, and a recovery.max_attempts of 3.
class WatchdogTest : public testing::Test {
 protected:
  WatchdogTest() { CHECK_OK(MakeFolders(run_.logs())); }

  // Constructing a StopSignals clears the signals that a test has raised.
  ~WatchdogTest() override { const StopSignals cleared; }

  // Runs the watchdog to its end. The coordinators that it starts follow `scripts` in turn.
  absl::Status Watch(const std::vector<CoordinatorScript>& scripts) {
    WatchdogRequest request{.run = run_,
                            .series = "series",
                            .first_command = {"first"},
                            .later_command = {"later"},
                            .standby_command = {"standby"},
                            .save_margin_seconds = 100};
    request.job.mutable_recovery()->set_max_attempts(3);
    const auto start_coordinator =
        [&](const CommandLine& command) -> absl::StatusOr<std::unique_ptr<WatchedProcess>> {
      if (commands_.size() == scripts.size()) return Failure("one coordinator too many");
      const CoordinatorScript& script = scripts[commands_.size()];
      commands_.push_back(command[0]);
      start_times_.push_back(clock_.Now());
      if (script.makes_attempt) RETURN_IF_ERROR(ClaimAttempt(run_, NewestAttempt(run_) + 1, {}));
      return std::make_unique<FakeCoordinator>(script, clock_);
    };
    const auto start_standby = [&](const CommandLine& command, const ProcessOptions& options) {
      standby_commands_.push_back(command);
      standby_options_ = options;
      absl::StatusOr<std::unique_ptr<Process>> srun = Process::Start({"sleep", "600"});
      standby_srun_ = srun.ok() ? srun->get() : nullptr;
      return srun;
    };
    return RunWatchdog(request, {&clock_, slurm_.client(), start_coordinator, start_standby});
  }

  // Has Slurm begin to end the job at the time `seconds`, which it announces with SIGTERM.
  void EndJobAt(double seconds) {
    clock_.At(seconds, [this] {
      slurm_.state = "COMPLETING";
      std::raise(SIGTERM);
    });
  }

  void WriteBatchScript() {
    CHECK_OK(MakeFolders(run_.slurm()));
    CHECK_OK(WriteFileAtomically(BatchScriptOf(run_), "#!/bin/bash\n"));
  }

  // Makes job 7 one that `drover submit` queued.
  void RecordAsSubmitted() {
    WriteBatchScript();
    CHECK_OK(ClaimAttempt(run_, 1, {}));
    CHECK_OK(RecordSubmission(run_, 0, "series", {"7"}, 0, slurm_.client()));
  }

  std::string Events() const { return ReadFile(run_.events()).value_or(""); }
  std::vector<std::string> Requeues() const { return slurm_.Commands("scontrol requeue"); }

  const RunDir run_{ScratchFolder()};
  FakeClock clock_;
  FakeSlurm slurm_{clock_, {"n1", "n2", "n3"}};
  std::vector<std::string> commands_;  // "first" or "later", for each coordinator started.
  std::vector<double> start_times_;    // When each coordinator was started.
  std::vector<CommandLine> standby_commands_;
  ProcessOptions standby_options_;
  Process* standby_srun_ = nullptr;  // Stands in for the newest standby. The watchdog owns it.
};

}  // namespace drover
