#include "tests/support.h"

namespace drover {
namespace {

constexpr std::string_view kJob = R"(model:
  preset: albert-base
phases:
  - {steps: 10, length: 128, global_batch: 4, learning_rate: 1e-3}
micro_batch: auto
)";

TEST(JobFileTest, NamesTheLineAndTheNearestKeyForATypo) {
  EXPECT_THAT(
      ParseJob("seed: 1\nmodel:\n  hiden_size: 4\n", "job.yaml", {}),
      IsRefusal("job.yaml:3: unknown key 'model.hiden_size'. Did you mean 'model.hidden_size'"));
}

TEST(JobFileTest, ReadsAnyByteOrderMarkAndLineEnding) {
  for (const std::string_view yaml :
       {std::string_view("\uFEFFthreads: 2\r\nseed: 7"), std::string_view("threads: 2\rseed: 7\r"),
        std::string_view("\uFEFFseed: 7\r\nthreads: 2\r\n"),
        AsBytes(std::u16string_view(u"\uFEFFthreads: 2\r\n\r\nseed: 7\r\n"))}) {
    EXPECT_EQ(JobFrom(yaml).seed(), 7);
  }
}

TEST(JobFileTest, PointsAMisplacedKeyToItsSection) {
  EXPECT_THAT(ParseJob("global_batch: 4\n", "job.yaml", {}), IsRefusal("'phases.0.global_batch'"));
}

TEST(JobFileTest, RefusesEachKindOfWrongValueWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nseed: many", ":2: seed is 'many', but must be a whole number"},
      {"seed: 1.5", ":1: seed is '1.5', but must be a whole number"},
      {"threads: 0", "threads is 0, but must be at least 1"},
      {"optimizer: {beta1: 1}", "optimizer.beta1 is 1, but must be below 1"},
      {"optimizer: {epsilon: nan}", "must be a number"},
      {"checkpoint: {keep: 3e9}", "must be at most 2147483647"},
      {"device: tpu", "must be one of: auto, cpu, cuda"},
      {"seed:", "seed needs a single value"},
      {"phases: {steps: 1}", "phases must be a list"},
      {"model: albert-base", "model must hold keys and values"},
      {"seed: 1\nseed: 2", ":2: seed is given twice"},
      {"seed: 1\n---\nseed: 2", ":3: a second YAML document"},
      {"phases: [", "not valid YAML"},
  };
  for (const auto& [yaml, message] : cases) {
    EXPECT_THAT(ParseJob(yaml, "job.yaml", {}), IsRefusal(message)) << yaml;
  }
}

TEST(JobFileTest, OverridesReachIntoListsAndKeepTextAsTyped) {
  const Job job = OrDie(ParseJob(kJob, "job.yaml",
                                 {"phases.0.steps=1_000", "phases.1={length: 512}",
                                  "data.path=my: data #1", "optimizer.name=adamw"}))
                      .job;
  EXPECT_EQ(job.phases(0).steps(), 1000);
  EXPECT_EQ(job.phases(0).length(), 128);
  EXPECT_EQ(job.phases(1).length(), 512);
  EXPECT_EQ(job.data().path(), "my: data #1");
  EXPECT_EQ(job.optimizer().name(), OPTIMIZER_NAME_ADAMW);
}

TEST(JobFileTest, RefusesAWrongOverrideByName) {
  EXPECT_THAT(ParseJob(kJob, "job.yaml", {"phases.3.steps=1"}), IsRefusal("phases has 1 entries"));
  EXPECT_THAT(ParseJob(kJob, "job.yaml", {"sed=1"}), IsRefusal("override 'sed=1': unknown key"));
  EXPECT_THAT(ParseJob(kJob, "job.yaml", {"seed"}), IsRefusal("expected KEY=VALUE"));
}

TEST(JobFileTest, WrittenYamlReadsBackExactly) {
  Job job = JobFrom(kJob);
  job.mutable_phases(0)->set_learning_rate(0.1 + 0.2);
  job.mutable_data()->set_path("null");
  const Job again = JobFrom(JobToYaml(job));
  EXPECT_EQ(again.phases(0).learning_rate(), 0.1 + 0.2);
  EXPECT_EQ(FlattenJob(again), FlattenJob(job));
  EXPECT_EQ(FlattenJob(job).at("optimizer.epsilon"), "1.0e-06");
  EXPECT_EQ(FlattenJob(job).at("micro_batch"), "auto");
}

TEST(JobFileTest, BlamesTheOverrideThatReplacedAList) {
  const JobFile file = OrDie(ParseJob(kJob, "job.yaml", {"phases=[{steps: 5}]"}));
  EXPECT_THAT(file.Error("phases.0.length", "is missing"), IsRefusal("override 'phases="));
  EXPECT_THAT(file.Error("model.preset", "is wrong"), IsRefusal("job.yaml:2: "));
}

}  // namespace
}  // namespace drover
