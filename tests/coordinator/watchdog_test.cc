// Runs the real watchdog, allocation and standby against scripted coordinators, a fake Slurm and a
// fake clock. tests/e2e/test_slurm.py tests each behaviour once against a real Slurm.
#include "coordinator/watchdog/watchdog.h"

#include <sysexits.h>
#include <unistd.h>

#include <csignal>
#include <limits>

#include "cluster/launch/signals.h"
#include "coordinator/run/attempt.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/submissions.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::SizeIs;

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr int kDiedOfSigkill = 128 + SIGKILL;
constexpr double kSaveSeconds = 20;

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

TEST_F(WatchdogTest, RestartsADeadCoordinatorOnTheRunsOwnJobFileAndKillsItsWorkers) {
  ASSERT_OK(Watch({{.exits_after = 10, .exit_code = kDiedOfSigkill}, {.exits_after = 10}}));
  EXPECT_THAT(commands_, ElementsAre("first", "later"));
  EXPECT_THAT(Events(), HasSubstr("died of signal 9; starting it again"));
  EXPECT_THAT(slurm_.Commands("scancel"), ElementsAre("scancel --signal=KILL 7.0"));
  EXPECT_THAT(Requeues(), IsEmpty());
}

TEST_F(WatchdogTest, KillsACoordinatorOnceItHasBeenSilentForTheTimeout) {
  ASSERT_OK(Watch({{.freezes_after = 100}, {.exits_after = 1}}));
  EXPECT_THAT(start_times_, ElementsAre(0, DoubleNear(160, 1)));
  EXPECT_THAT(Events(), HasSubstr("the coordinator froze"));
}

TEST_F(WatchdogTest, TimeForWhichTheWholeJobWasSuspendedIsNotSilence) {
  clock_.At(5, [&] { clock_.Sleep(1000); });
  ASSERT_OK(Watch({{.exits_after = 1010, .freezes_after = 4}}));
}

TEST_F(WatchdogTest, GivesUpOnCoordinatorsThatKeepDyingBeforeTheirFirstAttempt) {
  const CoordinatorScript crash{
      .exits_after = 1, .exit_code = 128 + SIGSEGV, .makes_attempt = false};
  const CoordinatorScript trains{.exits_after = 1, .exit_code = kDiedOfSigkill};
  EXPECT_THAT(Watch({crash, crash, trains, crash, crash, crash}).message(),
              HasSubstr("signal 11, 3 times in a row"));
  EXPECT_THAT(commands_, ElementsAre("first", "first", "first", "later", "later", "later"));
  EXPECT_THAT(Requeues(), IsEmpty());
}

TEST_F(WatchdogTest, WaitsOutAnOutageButDoesNotRestartARunThatFailed) {
  EXPECT_TRUE(IsFailure(Watch({{.exits_after = 1, .exit_code = 1, .makes_attempt = false},
                               {.exits_after = 1, .exit_code = 1}})));
  EXPECT_THAT(start_times_, ElementsAre(0, DoubleNear(61, 1)));
  EXPECT_THAT(Events(), Not(HasSubstr("requeue")));
  EXPECT_NEAR(clock_.Now(), 62, 1);
}

TEST_F(WatchdogTest, DoesNotRestartAfterBadInput) {
  EXPECT_TRUE(IsBadInput(
      Watch({{.exits_after = 1, .exit_code = kBadInputExitCode, .makes_attempt = false}})));
}

TEST_F(WatchdogTest, OutsideSlurmRunsNoSlurmCommandAndStartsNoStandby) {
  FakeSlurm::LeaveJob();
  clock_.At(30, [] { std::raise(SIGTERM); });
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = kDiedOfSigkill}, {}})));
  EXPECT_THAT(slurm_.Commands(""), IsEmpty());
  EXPECT_THAT(standby_commands_, IsEmpty());
}

using RequeueTest = WatchdogTest;

TEST_F(RequeueTest, SavesAndThenRequeuesOnSlurmsWarning) {
  clock_.At(50, [] { std::raise(SIGUSR2); });
  clock_.At(49 + kSaveSeconds, [&] { EXPECT_THAT(Requeues(), IsEmpty()); });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_NEAR(clock_.Now(), 50 + kSaveSeconds, 1);
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, WithoutAWarningStopsAtTheMarginAndSeldomQueriesSlurm) {
  slurm_.limit_seconds = 800;
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_NEAR(clock_.Now(), 700 + kSaveSeconds, 2);
  EXPECT_THAT(Requeues(), SizeIs(1));
  EXPECT_LE(slurm_.Commands("scontrol show job").size(), 7U);
}

TEST_F(RequeueTest, FollowsATimeLimitThatIsChangedWhileTheJobRuns) {
  clock_.At(100, [&] { slurm_.limit_seconds = 500; });
  clock_.At(350, [&] { slurm_.limit_seconds = 600; });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_NEAR(clock_.Now(), 500 + kSaveSeconds, 2);
}

TEST_F(RequeueTest, StopsOnTimeAndRequeuesLaterIfSlurmIsDownAtTheMargin) {
  slurm_.limit_seconds = 200;
  clock_.At(50, [&] { slurm_.controller_is_down = true; });
  clock_.At(150, [&] { slurm_.controller_is_down = false; });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_NEAR(clock_.Now(), 155, 5);
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, GivesUpWhenSlurmHasBeenDownForFiveMinutes) {
  slurm_.controller_is_down = true;
  EXPECT_THAT(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}}).message(),
              HasSubstr("Submit it again"));
  EXPECT_NEAR(clock_.Now(), 310, 1);
}

TEST_F(RequeueTest, RequeuesWithoutARestartIfTheCoordinatorFreezesWhileStopping) {
  clock_.At(20, [] { std::raise(SIGUSR2); });
  const absl::Status result = Watch({{.freezes_after = 10}});
  EXPECT_TRUE(IsStopped(result));
  EXPECT_THAT(result.message(), HasSubstr("without saving"));
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, OnPreemptionRequeuesBeforeTheSaveIsDone) {
  slurm_.preempted = true;
  EndJobAt(50);
  clock_.At(51, [&] { EXPECT_THAT(Requeues(), SizeIs(1)); });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, RequeuesAJobThatSlurmEndsAtItsTimeLimit) {
  slurm_.reason = "TimeLimit";
  EndJobAt(50);
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, LeavesAloneAJobThatSlurmHasRequeuedItself) {
  WriteBatchScript();
  clock_.At(49, [&] { slurm_.restarts = 1; });
  EndJobAt(50);
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(Events(), HasSubstr("job 7 has been requeued"));
  EXPECT_THAT(Requeues(), IsEmpty());
  EXPECT_THAT(slurm_.Commands("sbatch"), IsEmpty());
}

TEST_F(RequeueTest, DoesNotQueueTheRunTwiceIfTheRequeueKillsScontrol) {
  WriteBatchScript();
  slurm_.requeue_kills_scontrol = true;
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_THAT(Requeues(), SizeIs(1));
  EXPECT_THAT(slurm_.Commands("sbatch"), IsEmpty());
}

TEST_F(RequeueTest, DoesNotRequeueAJobThatItsUserCancelled) {
  EndJobAt(50);
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(Events(), HasSubstr("was cancelled, and is not requeued"));
  EXPECT_THAT(Requeues(), IsEmpty());
}

TEST_F(RequeueTest, DoesNotRequeueAfterAStopRequest) {
  ASSERT_OK(RequestStop(run_, "series"));
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_THAT(Requeues(), IsEmpty());
}

TEST_F(RequeueTest, SubmitsOneSuccessorWhereRequeueingIsForbidden) {
  WriteBatchScript();
  slurm_.may_requeue = false;
  slurm_.preempted = true;
  EndJobAt(50);
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(slurm_.Commands("sbatch"), ElementsAre("sbatch --parsable --dependency=afterany:7 " +
                                                     BatchScriptOf(run_).string()));
  const Submission successor = OrDie(NewestSubmission(run_)).value_or(Submission());
  EXPECT_EQ(successor.slurm_job(), "8");
  EXPECT_EQ(successor.series(), "series");
}

TEST_F(RequeueTest, CannotSubmitASuccessorForAUsersOwnScript) {
  slurm_.may_requeue = false;
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_THAT(Events(), HasSubstr("may not be requeued. Submit it again"));
  EXPECT_THAT(slurm_.Commands("sbatch"), IsEmpty());
}

class StandbyTest : public WatchdogTest {
 protected:
  // Like Watch, but as the standby, on node n3, of a watchdog on n1.
  absl::Status WatchAsStandby(const std::vector<CoordinatorScript>& scripts) {
    ::setenv("DROVER_STANDBY_FOR", "n1", /*overwrite=*/1);
    ::setenv("SLURMD_NODENAME", "n3", /*overwrite=*/1);
    // A standby that takes over redirects this process's output, which the test needs back.
    std::fflush(stdout);
    const int out = ::dup(STDOUT_FILENO);
    const int err = ::dup(STDERR_FILENO);
    absl::Status result = Watch(scripts);
    for (const auto& [saved, stream] :
         {std::pair(out, STDOUT_FILENO), std::pair(err, STDERR_FILENO)}) {
      ::dup2(saved, stream);
      ::close(saved);
    }
    return result;
  }

  void LoseBatchHostAt(double seconds) {
    clock_.At(seconds, [this] { slurm_.nodes = {"n2", "n3"}; });
  }
};

TEST_F(StandbyTest, OneIsStartedOnTheJobsLastNode) {
  ASSERT_OK(Watch({{.exits_after = 200}}));
  EXPECT_THAT(standby_commands_,
              ElementsAre(IsSupersetOf({"--nodelist=n3", "--job-name=drover-standby", "standby"})));
  EXPECT_THAT(standby_options_.variables, ElementsAre("DROVER_STANDBY_FOR=n1"));
  EXPECT_EQ(standby_options_.log, run_.logs() / "deputy.log");
}

TEST_F(StandbyTest, OneThatIsLostWithItsNodeIsReplacedAfterTheTimeout) {
  clock_.At(10, [&] {
    slurm_.nodes = {"n1", "n2"};
    standby_srun_->Terminate();
  });
  clock_.At(59, [&] { EXPECT_THAT(standby_commands_, SizeIs(1)); });
  ASSERT_OK(Watch({{.exits_after = 62}}));
  EXPECT_THAT(standby_commands_, ElementsAre(Contains("--nodelist=n3"), Contains("--nodelist=n2")));
}

TEST_F(StandbyTest, AJobOfOneNodeHasNone) {
  slurm_.nodes = {"n1"};
  ASSERT_OK(Watch({{.exits_after = 200}}));
  EXPECT_THAT(standby_commands_, IsEmpty());
}

TEST_F(StandbyTest, TakesOverOnceTheWatchdogsNodeHasLeftTheJobAndCancelsTheJobAtTheEnd) {
  LoseBatchHostAt(100);
  ASSERT_OK(WatchAsStandby({{.exits_after = 10}}));
  EXPECT_THAT(start_times_, ElementsAre(DoubleNear(120, 1)));
  EXPECT_THAT(OrDie(ReadFile(run_.slurm_log("7"))), HasSubstr("n1 is lost, so n3 takes over"));
  EXPECT_THAT(standby_commands_, ElementsAre(Contains("--nodelist=n2")));
  EXPECT_THAT(slurm_.Commands("scancel"), ElementsAre("scancel 7"));
  EXPECT_FALSE(IsStandby());
}

TEST_F(StandbyTest, DoesNotCancelAJobThatItHasRequeued) {
  LoseBatchHostAt(100);
  slurm_.limit_seconds = 400;
  EXPECT_TRUE(IsStopped(WatchAsStandby({{}})));
  EXPECT_THAT(Requeues(), SizeIs(1));
  EXPECT_THAT(slurm_.Commands("scancel"), IsEmpty());
}

TEST_F(StandbyTest, DoesNotTakeOverWhenAnotherNodeIsLostOrSlurmIsDown) {
  clock_.At(100, [&] { slurm_.nodes = {"n1", "n3"}; });
  clock_.At(300, [&] { slurm_.controller_is_down = true; });
  clock_.At(600, [] { std::raise(SIGTERM); });
  ASSERT_OK(WatchAsStandby({}));
  EXPECT_NEAR(clock_.Now(), 600, 1);
  EXPECT_EQ(Events(), "");
  EXPECT_THAT(slurm_.Commands("scancel"), IsEmpty());
}

}  // namespace
}  // namespace drover
