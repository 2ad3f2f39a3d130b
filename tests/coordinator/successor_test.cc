// Tests the job that waits in the queue in case Slurm ends the running one without warning.
#include "coordinator/watchdog/successor.h"

#include "coordinator/run/control_requests.h"
#include "tests/coordinator/watchdog_fixture.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SuccessorTest : public WatchdogTest {
 protected:
  SuccessorTest() {
    RecordAsSubmitted();
    ::setenv("SLURM_JOB_DEPENDENCY", "afterany:7", /*overwrite=*/1);
  }
  ~SuccessorTest() override { ::unsetenv("SLURM_JOB_DEPENDENCY"); }

  Successor Of(const std::string& job) { return {run_, "series", job, slurm_.client(), clock_}; }

  // Has job 7 queue its successor, and then end in `state` without its watchdog's knowledge.
  void EndWithoutWarning(const std::string& state) {
    Of("7").Maintain();
    slurm_.state = state;
  }

  CurrentSlurmJob CurrentSlurmJobOfRun() {
    return OrDie(FindCurrentSlurmJob(run_, slurm_.client())).value_or(CurrentSlurmJob());
  }
};

TEST_F(SuccessorTest, IsQueuedBeforeTrainingAndWithdrawnWhenTheRunFinishes) {
  clock_.At(0.05, [&] {
    EXPECT_THAT(slurm_.Commands("sbatch"), ElementsAre(HasSubstr("--dependency=afterany:7")));
    EXPECT_EQ(CurrentSlurmJobOfRun().submission.slurm_job(), "7");
  });
  ASSERT_OK(Watch({{.exits_after = 1000}}));
  EXPECT_THAT(slurm_.Commands("sbatch"), SizeIs(1));
  EXPECT_THAT(slurm_.Commands("scancel"), ElementsAre("scancel 8"));
  EXPECT_FALSE(OrDie(Of("8").ShouldOwnJobTrain()));
}

TEST_F(SuccessorTest, IsWithdrawnWhenTheJobIsCancelled) {
  EndJobAt(50);
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(slurm_.Commands("scancel"), ElementsAre("scancel 8"));
}

TEST_F(SuccessorTest, IsWithdrawnWhenTheJobIsRequeued) {
  EXPECT_TRUE(IsStopped(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_THAT(slurm_.Commands("scancel"), ElementsAre("scancel 8"));
}

TEST_F(SuccessorTest, StaysIfTheControllerNeverComesBack) {
  clock_.At(5, [&] { slurm_.controller_is_down = true; });
  EXPECT_TRUE(IsFailure(Watch({{.exits_after = 10, .exit_code = EX_TEMPFAIL}})));
  EXPECT_EQ(ReadAllocationRecord(run_).successor(), "8");
}

TEST_F(SuccessorTest, TakesOverFromAJobThatFailed) {
  EndWithoutWarning("NODE_FAIL");
  EXPECT_EQ(CurrentSlurmJobOfRun().submission.slurm_job(), "8");
  EXPECT_TRUE(OrDie(Of("8").ShouldOwnJobTrain()));
  EXPECT_EQ(run_.submissions().size(), 2);
  EXPECT_THAT(Events(), HasSubstr("job 7 ended as NODE_FAIL, so job 8 takes over"));
}

TEST_F(SuccessorTest, DoesNotTakeOverAfterScancelOrAStopRequest) {
  EndWithoutWarning("CANCELLED");
  EXPECT_FALSE(CurrentSlurmJobOfRun().is_live());
  EXPECT_FALSE(OrDie(Of("8").ShouldOwnJobTrain()));
  slurm_.has_forgotten_job = true;
  EXPECT_FALSE(CurrentSlurmJobOfRun().is_live());
  EXPECT_FALSE(OrDie(Of("8").ShouldOwnJobTrain()));
  slurm_.state = "FAILED";
  EXPECT_TRUE(CurrentSlurmJobOfRun().is_live());
  ASSERT_OK(RequestStop(run_, "series"));
  EXPECT_FALSE(OrDie(Of("8").ShouldOwnJobTrain()));
}

TEST_F(SuccessorTest, OneThatIsNotOnRecordDoesNotTrain) {
  EndWithoutWarning("FAILED");
  EXPECT_FALSE(OrDie(Of("9").ShouldOwnJobTrain()));
}

TEST_F(SuccessorTest, AWatchdogThatOutlivesItsJobQueuesNoSecondOne) {
  clock_.At(5, [&] {
    slurm_.state = "NODE_FAIL";
    ASSERT_TRUE(OrDie(Of("8").ShouldOwnJobTrain()));
  });
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(slurm_.Commands("sbatch"), SizeIs(1));
  EXPECT_THAT(Requeues(), IsEmpty());
}

TEST_F(SuccessorTest, ARefusedOneIsTriedAgainSeldomAndTheRunTrainsOn) {
  slurm_.refuses_jobs = true;
  clock_.At(100, [&] { slurm_.refuses_jobs = false; });
  ASSERT_OK(Watch({{.exits_after = 1000}}));
  EXPECT_THAT(slurm_.Commands("sbatch"), SizeIs(3));  // After 0, 60 and 180 seconds.
}

TEST_F(SuccessorTest, AnotherUsersJobWithTheSameIdIsNotTheRuns) {
  ASSERT_TRUE(CurrentSlurmJobOfRun().is_live());
  slurm_.user = "other(2)";
  EXPECT_FALSE(CurrentSlurmJobOfRun().is_live());
}

TEST_F(WatchdogTest, AUsersOwnScriptGetsNoSuccessor) {
  ASSERT_OK(Watch({{.exits_after = 100}}));
  EXPECT_THAT(slurm_.Commands("sbatch"), IsEmpty());
}

}  // namespace
}  // namespace drover
