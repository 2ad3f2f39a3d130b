#include <csignal>

#include "cluster/launch/launcher.h"
#include "cluster/launch/liveness_pipe.h"
#include "cluster/slurm/batch_script.h"
#include "common/host.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::HasSubstr;

TEST(BatchScriptTest, BashGetsEachWordAsItWas) {
  const std::string word = "it's \"$HOME\" `id` \\ \r\n #SBATCH * é";
  const BatchJob job{.time = "1", .command = {"printf", "<%s>", word, "", "--x"}};
  const Path script = WriteScratchFile("job.sbatch", OrDie(BatchScript(job)));
  EXPECT_EQ(OrDie(RunForOutput({"bash", script}, 60)), "<" + word + "><><--x>");
}

TEST(BatchScriptTest, RefusesWhatWouldBreakOutOfADirective) {
  EXPECT_THAT(BatchScript({.partition = "a\nid"}), IsRefusal("line break"));
  EXPECT_THAT(BatchScript({.logs = "/a\\b"}), IsRefusal("backslash"));
  EXPECT_THAT(BatchScript({.sbatch_flags = {"seed=2"}}), IsRefusal("not an sbatch flag"));
}

TEST(BatchScriptTest, ItsFlagsCanBeReadBack) {
  const CommandLine flags = {"--comment", "it's \"a\" \\ #1", "--mail-user=a b", "--x", ""};
  const CommandLine read = SbatchFlagsOf(
      OrDie(BatchScript({.time = "1", .sbatch_flags = flags, .setup = {"#SBATCH --hold"}})));
  EXPECT_EQ(CommandLine(read.end() - std::ssize(flags), read.end()), flags);
}

TEST(BatchScriptTest, KnowsEachWayToAskForGpus) {
  for (const CommandLine& flags : std::vector<CommandLine>{
           {"--gres", "gpu"}, {"--gres=nvme:1,gpu:a100:2"}, {"-G4"}, {"--gpus-per-task", "1"}}) {
    EXPECT_TRUE(AsksForGpus({.sbatch_flags = flags})) << flags[0];
  }
  EXPECT_FALSE(AsksForGpus({.sbatch_flags = {"--partition", "gpu", "--comment=gpu:none"}}));
  EXPECT_THAT(OrDie(BatchScript({.cpus_per_task = 4, .sbatch_flags = {"--cpus-per-gpu=8"}})),
              testing::Not(HasSubstr("--cpus-per-task")));
}

TEST(BatchScriptTest, PassesOnASignalThatComesDuringTheSetup) {
  const auto run = [](const std::string& line) {
    const BatchJob job{.warning_seconds = 1,
                       .setup = {line, "echo later"},
                       .command = {"printenv", kPendingSignalVariable}};
    return OrDie(RunForOutput({"bash", WriteScratchFile("job", OrDie(BatchScript(job)))}, 60));
  };
  EXPECT_EQ(run("kill -USR2 $$"), "later\nUSR2");
  EXPECT_EQ(run("sh -c 'kill -TERM $PPID; exit 143'"), "TERM");
}

TEST(LauncherTest, BlamesTheRankThatDiedAndNotOneThatMissedIt) {
  const FailedRank failed_rank = FindFailedRank(
                                     "srun: error: n1: task 0: Exited with exit code 14\n"
                                     "srun: error: n2: tasks 2-3: Segmentation fault\n")
                                     .value_or(FailedRank());
  EXPECT_EQ(failed_rank.rank, 2);
  EXPECT_EQ(failed_rank.fate, "Segmentation fault");
  EXPECT_FALSE(FindFailedRank("srun: error: Node failure on n2"));
}

TEST(WatchedProcessTest, EachHeartbeatIsTakenOnce) {
  const auto child = OrDie(WatchedProcess::Start({"bash", "-c", "echo . >&$DROVER_LIVENESS_FD"}));
  ASSERT_EQ(child->Wait(60), 0);
  EXPECT_TRUE(child->TakeHeartbeats());
  EXPECT_FALSE(child->TakeHeartbeats());
}

TEST(ProcessTest, ACommandHasADeadlineAndAFailureQuotesIt) {
  EXPECT_THAT(RunForOutput({"sleep", "600"}, 0.1).status().message(), HasSubstr("did not answer"));
  EXPECT_THAT(
      RunForOutput({"sh", "-c", "echo $A$PWD >&2; exit 3"}, 60, {"A=why"}).status().message(),
      HasSubstr("failed: why"));
}

TEST(ProcessTest, SeesAFailureAlsoIfItsOwnParentIgnoredChildren) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(OrDie(Process::Start({"sh", "-c", "exit 3"}))->Wait(60), 3);
}

TEST(ProcessTest, ASubreaperKillsGrandchildrenButNotEarlierChildren) {
  const auto earlier = OrDie(Process::Start({"sleep", "600"}));
  const Subreaper subreaper;
  const int orphan = std::stoi(OrDie(RunForOutput({"sh", "-c", "sleep 600 & echo $!"}, 60)));
  EXPECT_NE(ProcessStartTime(orphan), "");
  subreaper.KillAll();
  EXPECT_EQ(ProcessStartTime(orphan), "");
  EXPECT_EQ(earlier->Wait(0), std::nullopt);
}

}  // namespace
}  // namespace drover
