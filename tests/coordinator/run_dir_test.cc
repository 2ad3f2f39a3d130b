#include "artifacts/checkpoint.h"
#include "coordinator/attempt.h"
#include "coordinator/metrics_log.h"
#include "coordinator/publisher.h"
#include "coordinator/resume.h"
#include "coordinator/retention.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kJob = R"(
model: {hidden_size: 8}
checkpoint: {keep: 2, keep_older: false}
phases:
  - {steps: 10, length: 8, global_batch: 4, learning_rate: 1}
  - {steps: 10, length: 16, global_batch: 4, learning_rate: 1}
  - {steps: 10, length: 32, global_batch: 4, learning_rate: 1})";

absl::StatusOr<std::vector<std::string>> ResumeAtStep15(const std::string& change,
                                                        const std::string& data = "same") {
  CheckpointManifest saved;
  *saved.mutable_job() = JobFrom(kJob);
  saved.set_step(15);
  saved.set_data_fingerprint("same");
  return CheckResume(saved, OrDie(ParseJob(kJob, "job.yaml", {change})), data);
}

TEST(ResumeTest, RefusesToRewriteThePastNamingTheKey) {
  for (const std::string key : {"model.hidden_size", "seed", "objective.max_ngram",
                                "phases.0.steps", "phases.1.length", "phases.1.global_batch"}) {
    EXPECT_THAT(ResumeAtStep15(key + "=9"),
                IsRefusal(key + " is 9, but this run was trained with"));
  }
  EXPECT_THAT(ResumeAtStep15("phases.1.steps=4"), IsRefusal("has already taken 5"));
  EXPECT_THAT(ResumeAtStep15("phases=[{steps: 10, length: 8, global_batch: 4}]"),
              IsRefusal("phases.1"));
  EXPECT_THAT(ResumeAtStep15("seed=1", "other"), IsRefusal("data.path has other text"));
}

TEST(ResumeTest, AllowsAndDescribesChangesToTheFuture) {
  for (const std::string key :
       {"phases.1.steps", "phases.1.learning_rate", "phases.2.length", "threads"}) {
    EXPECT_THAT(OrDie(ResumeAtStep15(key + "=9")), ElementsAre(HasSubstr(key + " changes from")));
  }
}

TEST(AttemptTest, ANumberIsClaimedOnceAndFencesThoseBeforeIt) {
  const RunDir run(ScratchFolder());
  ASSERT_OK(ClaimAttempt(run, 1, {}));
  EXPECT_EQ(std::filesystem::status(run.attempts().record(1)).permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  EXPECT_THAT(ClaimAttempt(run, 1, {}), IsRefusal("another process"));

  ASSERT_OK(CheckStillNewest(run, 1));
  ASSERT_OK(ClaimAttempt(run, 2, {}));
  EXPECT_THAT(CheckStillNewest(run, 1).message(), HasSubstr("taken over"));
  EXPECT_EQ(OrDie(ListFolder(run.attempts().folder())).size(), 2U);
}

TEST(AttemptTest, AStreakLastsWithinASeriesUntilACheckpointOrARollback) {
  const RunDir run(ScratchFolder());
  AttemptRecord record;
  *record.mutable_streak() = Extend(Extend(StreakOf(run, 0, "a"), 20, 0), 20, 0);
  ASSERT_OK(ClaimAttempt(run, 1, record));
  EXPECT_EQ(Extend(StreakOf(run, 1, "a"), 20, 0).attempts(), 3);
  EXPECT_EQ(Extend(StreakOf(run, 1, "a"), 10, 0).attempts(), 3);
  EXPECT_EQ(Extend(StreakOf(run, 1, "a"), 30, 0).attempts(), 1);
  EXPECT_EQ(Extend(StreakOf(run, 1, "a"), 10, 1).attempts(), 1);
  EXPECT_EQ(Extend(StreakOf(run, 1, "b"), 20, 0).attempts(), 1);
}

TEST(PublisherTest, PublishesWithTheLastShardAndOnlyThenPrunes) {
  const RunDir run(ScratchFolder());
  CheckpointManifest base;
  *base.mutable_job() = JobFrom(kJob);
  Publisher publisher(run, /*attempt=*/1, /*workers=*/2, base);
  const auto add = [&](int64_t step, int rank) {
    ShardWritten written;
    written.set_step(step);
    *written.mutable_shard() =
        OrDie(WriteCheckpointShard(run.partial_checkpoint(step, 1), rank, {}, {}));
    ASSERT_OK(publisher.Add(rank, written));
  };
  for (const int64_t step : {8, 9}) {
    add(step, 0);
    add(step, 1);
  }
  add(10, 1);
  EXPECT_THAT(OrDie(CheckpointSteps(run)), ElementsAre(8, 9));
  add(10, 0);
  EXPECT_THAT(OrDie(CheckpointSteps(run)), ElementsAre(9, 10));
  EXPECT_EQ(OrDie(ListFolder(run.checkpoints())).size(), 2U);

  add(11, 0);
  ASSERT_OK(ClaimAttempt(run, 2, {}));
  ShardWritten late;
  late.set_step(11);
  EXPECT_THAT(publisher.Add(1, late), IsRefusal("taken over"));
  EXPECT_THAT(OrDie(CheckpointSteps(run)), ElementsAre(9, 10));
}

TEST(PublisherTest, TheAutomaticIntervalFollowsWhatASaveCosts) {
  EXPECT_LE(AutoSaveInterval(0.5, 30), 300);
  for (const double stall : {0.001, 0.5, 20.0}) EXPECT_LT(stall / AutoSaveInterval(stall, 1), 0.01);
  EXPECT_GT(AutoSaveInterval(0.5, 600), 600);
}

TEST(RetentionTest, KeepsTheNewestEachPhasesLastAndOneOfEveryAge) {
  const Job job = JobFrom("phases: [{steps: 4321}, {steps: 100000}]");
  std::vector<int64_t> kept;
  for (int64_t step = 1; step <= 20'000; ++step) {
    kept.push_back(step);
    for (const int64_t removed : CheckpointsToRemove(job, kept)) std::erase(kept, removed);
    ASSERT_LE(kept.size(), 19U);
    // Whoever needs to go back by some distance need not go back more than four times as far.
    for (size_t i = 1; i < kept.size(); ++i) {
      ASSERT_LE(step - kept[i - 1], 4 * (step - kept[i] + 1));
    }
  }
  EXPECT_THAT(kept, testing::IsSupersetOf({1, 4321, 19'998, 19'999, 20'000}));
}

TEST(MetricsLogTest, MovesSupersededAndCutLinesToTheLogs) {
  const RunDir run(ScratchFolder());
  ASSERT_OK(MakeFolders(run.logs()));
  ASSERT_OK(WriteFileAtomically(run.metrics(), "{\"step\":1}\n{\"step\":2}\n{\"step\":3}\n{\"st"));
  ASSERT_OK(MetricsLog::Open(run, /*attempt=*/2, /*resume_step=*/2).status());
  EXPECT_EQ(OrDie(ReadFile(run.metrics())), "{\"step\":1}\n{\"step\":2}\n");
  EXPECT_EQ(OrDie(ReadFile(run.log(2, "superseded.jsonl"))), "{\"step\":3}\n{\"st");
}

}  // namespace
}  // namespace drover
