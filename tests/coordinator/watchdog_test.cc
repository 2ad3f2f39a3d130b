// Tests restarts, requeueing and the standby. tests/e2e/test_slurm.py tests each behaviour once
// against a real Slurm.
#include <unistd.h>

#include <csignal>

#include "coordinator/run/control_requests.h"
#include "tests/coordinator/watchdog_fixture.h"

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

TEST_F(WatchdogTest, DoesNotCountCoordinatorsThatFailWhileSlurmIsDown) {
  slurm_.controller_is_down = true;
  std::vector<CoordinatorScript> scripts(
      5, {.exits_after = 1, .exit_code = 1, .makes_attempt = false});
  scripts.push_back({.exits_after = 1});
  ASSERT_OK(Watch(scripts));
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

TEST_F(RequeueTest, WaitsForAControllerThatIsDownForAnHour) {
  slurm_.controller_is_down = true;
  clock_.At(3600, [&] { slurm_.controller_is_down = false; });
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_NEAR(clock_.Now(), 3615, 15);
  EXPECT_THAT(Requeues(), SizeIs(1));
}

TEST_F(RequeueTest, FitsTheMarginToAShorterLimitAndIgnoresTheWarningAtTheStart) {
  slurm_.limit_seconds = 80;
  clock_.At(10, [] { std::raise(SIGUSR2); });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_NEAR(clock_.Now(), 60 + kSaveSeconds, 2);
}

TEST_F(RequeueTest, RequeuesWithoutStartingACoordinatorAfterASignalDuringTheSetup) {
  ::setenv("DROVER_PENDING_SIGNAL", "USR2", /*overwrite=*/1);
  EXPECT_TRUE(IsStopped(Watch({})));
  EXPECT_THAT(Requeues(), SizeIs(1));
  EXPECT_EQ(std::getenv("DROVER_PENDING_SIGNAL"), nullptr);
}

TEST_F(RequeueTest, GivesUpOnAllocationsThatMakeNoAttemptUnlessTheyArePreempted) {
  ASSERT_OK(ClaimAttempt(run_, 1, {}));
  const auto idle_allocation = [&](bool preempted) {
    slurm_.state = "RUNNING";
    slurm_.restarts = 0;
    slurm_.preempted = preempted;
    return Watch({{.exits_after = 1, .exit_code = EX_TEMPFAIL, .makes_attempt = false}});
  };
  for (const bool preempted : {false, true, true, true, false, false}) {
    commands_.clear();
    ASSERT_TRUE(IsStopped(idle_allocation(preempted)));
  }
  EXPECT_THAT(idle_allocation(false).message(), HasSubstr("3 allocations in a row"));
  commands_.clear();
  EXPECT_TRUE(IsStopped(idle_allocation(false)));  // The user has submitted the run again.
}

TEST_F(RequeueTest, ASuspendedJobOrOneThatFailsIsNotTakenForCancelled) {
  for (const auto& [state, reason] : {std::pair("SUSPENDED", "None"), {"COMPLETING", "NodeDown"}}) {
    slurm_.restarts = 0;
    slurm_.state = "RUNNING";
    commands_.clear();
    clock_.At(clock_.Now() + 5, [&] {
      slurm_.state = state;
      slurm_.reason = reason;
    });
    EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  }
  EXPECT_THAT(Requeues(), SizeIs(2));
}

TEST_F(RequeueTest, AsksAgainAboutAStateThatItDoesNotKnow) {
  slurm_.state = "NOVEL";
  clock_.At(30, [&] {
    EXPECT_THAT(Requeues(), IsEmpty());
    slurm_.state = "RUNNING";
  });
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_THAT(Requeues(), SizeIs(1));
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
  RecordAsSubmitted();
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
  EXPECT_THAT(standby_options_.variables, Contains("DROVER_STANDBY_FOR=n1"));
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

TEST_F(StandbyTest, OneIsStartedAsSoonAsANewRunHasItsFolders) {
  ASSERT_OK(RemoveRecursively(run_.logs()));
  clock_.At(5, [&] {
    EXPECT_THAT(standby_commands_, IsEmpty());
    ASSERT_OK(MakeFolders(run_.logs()));
  });
  ASSERT_OK(Watch({{.exits_after = 6}}));
  EXPECT_THAT(standby_commands_, SizeIs(1));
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

TEST_F(StandbyTest, RequeuesTheJobIfTheLostNodeManagedItsSteps) {
  ::setenv("SLURM_STEPMGR", "n1", /*overwrite=*/1);
  LoseBatchHostAt(100);
  EXPECT_TRUE(IsStopped(WatchAsStandby({})));
  ::unsetenv("SLURM_STEPMGR");
  EXPECT_THAT(Requeues(), SizeIs(1));
  EXPECT_THAT(slurm_.Commands("scancel"), IsEmpty());
}

TEST_F(StandbyTest, TheWatchdogThatItReplacedWaitsForTheEndOfTheJob) {
  RecordAsSubmitted();
  LoseBatchHostAt(100);
  clock_.At(1000, [&] { slurm_.state = "CANCELLED"; });
  EXPECT_TRUE(IsBadInput(Watch({{.exits_after = 200, .exit_code = kBadInputExitCode}})));
  EXPECT_NEAR(clock_.Now(), 1015, 16);
  EXPECT_THAT(slurm_.Commands("scancel"), IsEmpty());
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
