// Tests how a run's excluded nodes reach Slurm, for its new, requeued and waiting jobs.
#include "coordinator/run/excluded_nodes.h"

#include "tests/coordinator/watchdog_fixture.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ExcludedNodesTest : public WatchdogTest {
 protected:
  ExcludedNodesTest() {
    RecordAsSubmitted();
    CHECK_OK(ExcludeNode(run_, "n2", "it is faulty"));
  }

  void SetScriptFlags(const std::string& flags) {
    CHECK_OK(WriteFileAtomically(BatchScriptOf(run_), "#!/bin/bash\n#SBATCH " + flags + "\n"));
  }
};

TEST_F(ExcludedNodesTest, AreAddedToTheUsersOwnInEachSpelling) {
  for (const char* flag : {"--exclude=a[1-3]", "--exclude a[1-3]", "-x a[1-3]", "-xa[1-3]"}) {
    SetScriptFlags(flag);
    EXPECT_THAT(ExclusionFlags(run_, slurm_.client()), ElementsAre("--exclude=n2,a[1-3]"));
  }
  SetScriptFlags("--exclusive");
  EXPECT_THAT(ExclusionFlags(run_, slurm_.client()), ElementsAre("--exclude=n2"));
}

TEST_F(ExcludedNodesTest, ReachTheSuccessorAndTheRequeuedJob) {
  slurm_.limit_seconds = 1000;
  EXPECT_TRUE(IsStopped(Watch({{}})));
  EXPECT_THAT(slurm_.Commands("sbatch"),
              testing::Contains(HasSubstr("--exclude=n2 --dependency=afterany:7")));
  EXPECT_THAT(slurm_.Commands("scontrol update"),
              ElementsAre("scontrol update JobId=7 ExcNodeList=n2"));
}

TEST_F(ExcludedNodesTest, AreNotAskedForIfTheJobCouldThenNeverRun) {
  slurm_.refuses_exclusions = true;
  EXPECT_THAT(ExclusionFlags(run_, slurm_.client()), IsEmpty());
  EXPECT_EQ(OrDie(SubmitRun(run_, 1, "series", {}, slurm_.client())), "8");
}

TEST_F(ExcludedNodesTest, SurviveALimitOnJobsAndAnEditorsFiles) {
  slurm_.refuses_jobs = true;
  for (const char* name : {"n2~", ".n2.swp"}) ASSERT_OK(ExcludeNode(run_, name, ""));
  EXPECT_THAT(ExclusionFlags(run_, slurm_.client()), ElementsAre("--exclude=n2"));
}

TEST_F(ExcludedNodesTest, LeaveAJobWithTheUsersOwnOnceTheyAreDeleted) {
  SetScriptFlags("-x a1");
  ASSERT_OK(RemoveRecursively(run_.excluded_nodes() / "n2"));
  UpdateExclusions(run_, "7", slurm_.client());
  EXPECT_THAT(slurm_.Commands("scontrol update"),
              ElementsAre("scontrol update JobId=7 ExcNodeList=a1"));
}

}  // namespace
}  // namespace drover
