// Plays back the output of Slurm 22.05's commands through SlurmClient.
#include "cluster/slurm/slurm.h"

#include <cstdlib>

#include "absl/strings/str_join.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A job as `scontrol show job --oneliner` prints it. Its folder is called "/a JobState=CANCELLED".
constexpr char kRunningJob[] =
    "JobId=7 JobName=run UserId=root(0) GroupId=root(0) MCS_label=N/A Priority=4294901759 Nice=0 "
    "Account=(null) QOS=(null) JobState=RUNNING Reason=None Dependency=(null) Requeue=1 Restarts=2 "
    "BatchFlag=1 Reboot=0 ExitCode=0:0 RunTime=00:01:00 TimeLimit=1-00:00:00 TimeMin=N/A "
    "SubmitTime=1798790190 EligibleTime=1798790190 AccrueTime=1798790190 StartTime=1798790235 "
    "EndTime=1798876635 Deadline=N/A PreemptEligibleTime=1798790235 PreemptTime=None "
    "SuspendTime=None SecsPreSuspend=0 LastSchedEval=1798790235 Scheduler=Main Partition=spare "
    "AllocNode:Sid=head:0 ReqNodeList=(null) ExcNodeList=(null) NodeList=n[1-2] BatchHost=n1 "
    "NumNodes=2 NumCPUs=2 NumTasks=2 CPUs/Task=1 ReqB:S:C:T=0:0:*:* TRES=cpu=2,node=2,billing=2 "
    "Command=(null) WorkDir=/a JobState=CANCELLED StdIn=/dev/null Power=";

class SlurmTest : public testing::Test {
 protected:
  // Returns a client whose commands print `outputs` in turn.
  SlurmClient Playing(std::vector<absl::StatusOr<std::string>> outputs) {
    commands_.clear();
    return SlurmClient([this, outputs = std::move(outputs)](const CommandLine& command, double,
                                                            std::vector<std::string> variables) {
      commands_.push_back(absl::StrJoin(command, " "));
      variables_ = std::move(variables);
      return outputs.at(commands_.size() - 1);
    });
  }

  // Sets an environment variable until the test ends.
  void SetEnv(const char* name, const char* value) {
    ::setenv(name, value, /*overwrite=*/1);
    set_names_.push_back(name);
  }

  ~SlurmTest() override {
    for (const char* name : set_names_) ::unsetenv(name);
  }

  const Path script_ = WriteScratchFile("job", "#!/bin/bash\n#SBATCH --time=5\n");
  std::vector<const char*> set_names_;
  std::vector<std::string> commands_;
  std::vector<std::string> variables_;  // The last command's changes to the environment.
};

TEST_F(SlurmTest, ReadsEveryFormOfTimeAndNothingElse) {
  const std::pair<const char*, int64_t> times[] = {{"90", 5400},      {"1:30", 90},
                                                   {"2:00:01", 7201}, {"1-2", 93600},
                                                   {"1-2:03", 93780}, {"1-2:03:04", 93784}};
  for (const auto& [text, seconds] : times) EXPECT_EQ(slurm::ParseSeconds(text), seconds);
  for (const char* text : {"", "2h", "-1", "1:2:3:4", "1:2-3", "1-2-3", "UNLIMITED", "1 "}) {
    EXPECT_EQ(slurm::ParseSeconds(text), std::nullopt) << text;
  }
}

TEST_F(SlurmTest, DescribesAJobAndDoesNotTakeAPathForItsState) {
  const slurm::JobInfo job =
      OrDie(Playing({kRunningJob}).DescribeJob("7")).value_or(slurm::JobInfo());
  EXPECT_EQ(job.run, (slurm::JobRun{"7", 2}));
  EXPECT_FALSE(job.has_ended() || job.is_pending() || job.preempted);
  EXPECT_TRUE(job.may_requeue);
  EXPECT_EQ(job.seconds_left, 86340);
  EXPECT_EQ(job.queued_seconds, 45);
  EXPECT_EQ(job.nodes, "n[1-2]");
}

TEST_F(SlurmTest, TellsAForgottenJobFromAnOutageAndFromAMachineWithoutSlurm) {
  const SlurmClient slurm =
      Playing({Failure("scontrol failed: slurm_load_jobs error: Invalid job id specified"),
               Failure("scontrol failed: Unable to contact slurm controller (connect failure)"),
               absl::NotFoundError("cannot start scontrol")});
  EXPECT_FALSE(OrDie(slurm.DescribeJob("7")).has_value());
  const absl::Status outage = slurm.DescribeJob("7").status();
  EXPECT_FALSE(outage.ok() || IsSlurmMissing(outage));
  const absl::Status missing = slurm.DescribeJob("7").status();
  EXPECT_TRUE(IsSlurmMissing(missing));
  EXPECT_THAT(missing, IsRefusal("scontrol is not on PATH"));
}

TEST_F(SlurmTest, FindsTheJobsIdAndClusterAmongASitesNotices) {
  const slurm::QueuedJob job =
      OrDie(Playing({"", "sbatch: 90% of your quota is used\n42;north"}).Submit(script_));
  EXPECT_EQ(commands_.back(), "sbatch --parsable --time=5 " + script_.string());
  EXPECT_EQ(job.id, "42");
  ASSERT_OK(Playing({""}).OnCluster(job.cluster).Cancel(job.id));
  EXPECT_THAT(variables_, Contains("SLURM_CLUSTERS=north"));
  EXPECT_THAT(Playing({"", "sbatch: queued", ""}).Submit(script_).status().message(),
              HasSubstr("no job id"));
}

TEST_F(SlurmTest, LooksForTheJobAfterSbatchHasFailed) {
  const absl::Status timeout = Failure("sbatch failed: Socket timed out");
  const std::string earlier = "7 " + script_.string() + "\n";
  const std::string later = earlier + "8 /other\n9 " + script_.string();
  EXPECT_EQ(OrDie(Playing({earlier, timeout, later}).Submit(script_)).id, "9");
  EXPECT_EQ(Playing({earlier, timeout, earlier}).Submit(script_).status(), timeout);
  EXPECT_TRUE(MayHaveBeenQueued(Playing({earlier, timeout, timeout}).Submit(script_).status()));
}

TEST_F(SlurmTest, AJobSubmittedFromAnotherInheritsOnlySlurmsConfiguration) {
  SetEnv("SLURM_JOB_ID", "7");
  SetEnv("PMIX_RANK", "0");
  SetEnv("SLURM_CONF", "/etc/slurm.conf");
  ASSERT_OK(Playing({"", "8"}).Submit(script_).status());
  // A name without a value is unset.
  EXPECT_THAT(variables_, testing::IsSupersetOf({"SLURM_JOB_ID", "PMIX_RANK"}));
  EXPECT_THAT(variables_, Not(Contains("SLURM_CONF")));
}

TEST_F(SlurmTest, AStepAsksForGpusByTheNodeAndForNoCpusByTheTask) {
  SetEnv("SLURM_GPUS_ON_NODE", "4");
  EXPECT_THAT(slurm::StepVariables(), Contains("SLURM_CPUS_PER_TASK"));
  EXPECT_THAT(slurm::StepVariables(), Not(Contains("SLURM_GPUS_PER_NODE=4")));
  SetEnv("SLURM_GPUS_PER_TASK", "1");
  EXPECT_THAT(slurm::StepVariables(),
              testing::IsSupersetOf(
                  {"SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_NODE=4", "SLURM_GPU_BIND=none"}));
}

TEST_F(SlurmTest, PmixCountsOnlyIfItsLibraryLoads) {
  const std::string plugins = "MPI plugin types are...\n\tpmix\n\tnone\n\tcray_shasta\n\tpmi2";
  EXPECT_FALSE(OrDie(Playing({plugins}).HasPmix()));
  EXPECT_TRUE(
      OrDie(Playing({plugins + "\nspecific pmix plugin versions available: pmix_v4"}).HasPmix()));
}

TEST_F(SlurmTest, KillsEachStepOfExactlyThatNameEvenIfOneNodeDoesNotAnswer) {
  const SlurmClient slurm =
      Playing({"7.0 drover-worker-a\n7.1 drover-worker-ab\n7.2 drover-worker-a\n7.batch batch",
               Failure("scancel did not answer in 3 seconds"), ""});
  ASSERT_OK(slurm.KillSteps("7", "drover-worker-a"));
  EXPECT_THAT(commands_, ElementsAre(HasSubstr("squeue --steps"), "scancel --signal=KILL 7.0",
                                     "scancel --signal=KILL 7.2"));
}

}  // namespace
}  // namespace drover
