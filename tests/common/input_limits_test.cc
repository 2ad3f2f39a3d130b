#include <filesystem>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/json.h"
#include "common/json_parser.h"
#include "common/out_of_memory.h"
#include "tests/support.h"

namespace drover {
namespace {

std::string Repeat(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(JobLimitsTest, AStrayCommaIsRefusedWithItsLine) {
  EXPECT_THAT(ParseJob("\n{\"seed\": 1},", "job.yaml", {}),
              IsRefusal("job.yaml:2: not valid YAML"));
  EXPECT_THAT(ParseJob(",", "job.yaml", {}), IsRefusal("job.yaml:1: not valid YAML"));
  EXPECT_THAT(ParseJob("", "job.yaml", {"model={},"}), IsRefusal("not valid YAML"));
}

TEST(JobLimitsTest, EachLimitIsNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"seed: " + Repeat("[", 40) + Repeat("]", 40), "at most 32 levels of nesting"},
      {"phases:\n" + Repeat("- {steps: 1}\n", 1001), "phases has more than 1000 entries"},
      {"trace:\n  steps:\n" + Repeat("  - 1\n", 10'001), "more than 10000 entries"},
      {Repeat("- 1\n", 200'001), "at most 200000 keys and values"},
      {"seed: " + std::string(2 << 20, '1'), "of more than 1 MiB"},
      {std::string(65 << 20, '#'), "larger than 64 MiB"},
  };
  for (const auto& [yaml, message] : cases) {
    EXPECT_THAT(ParseJob(yaml, "job.yaml", {}), IsRefusal(message));
  }
}

TEST(JobLimitsTest, MergeKeysCannotExpandAJobWithoutBound) {
  std::string doubling = "phases:\n- &p0 {steps: 1}\n";
  for (int i = 0; i < 30; ++i) {
    absl::StrAppend(&doubling, "- &p", i + 1, " {<<: [*p", i, ", *p", i, "]}\n");
  }
  EXPECT_THAT(ParseJob(doubling, "job.yaml", {}), IsRefusal("may merge at most 200000 keys"));
  const Job job = JobFrom("phases:\n- &p {steps: 7, length: 8}\n" + Repeat("- <<: *p\n", 999));
  EXPECT_EQ(job.phases(999).steps(), 7);
}

TEST(JobLimitsTest, AJobWithTheMostPhasesAndClassesReadsBack) {
  Job job = JobFrom("phases:\n" + Repeat("- {steps: 1, length: 8, global_batch: 1}\n", 1000));
  for (int i = 0; i < 10'000; ++i) job.mutable_model()->add_labels(absl::StrCat("class ", i));
  const Job again = JobFrom(JobToYaml(job));
  EXPECT_EQ(again.phases_size(), 1000);
  EXPECT_EQ(again.model().labels(9999), "class 9999");
}

TEST(FileLimitsTest, AHugeFileIsNotReadWhole) {
  const Path path = WriteScratchFile("job.yaml", "");
  std::filesystem::resize_file(path, int64_t{5} << 30);
  EXPECT_THAT(LoadJob(path, {}), IsRefusal("job.yaml is larger than 64 MiB"));
  ASSERT_OK(RemoveRecursively(path));
}

TEST(JsonLimitsTest, NestingIsRefusedJustPastTheLimit) {
  const auto nested = [](int depth) {
    const std::string text =
        R"({"a":)" + Repeat("[", depth - 1) + Repeat("]", depth - 1) + R"(,"b":1,"c":2})";
    return ReadJsonObject(WriteScratchFile("config.json", text)).status();
  };
  ASSERT_OK(nested(kMaxJsonDepth));
  for (const int depth : {kMaxJsonDepth + 1, 200'000}) {
    EXPECT_THAT(nested(depth), IsRefusal("config.json has more than 1024 levels of nesting"));
  }
}

TEST(JsonLimitsTest, AWideObjectKeepsItsOrderAndTheLastOfARepeatedKey) {
  constexpr size_t kKeys = 300'000;
  std::string text = "{";
  for (size_t i = kKeys; i > 0; --i) absl::StrAppend(&text, "\"key", i, "\":0,");
  const Json json = OrDie(ReadJsonObject(WriteScratchFile("j", text + R"("key300000":7})")));
  EXPECT_EQ(json.size(), kKeys);
  EXPECT_EQ(json.begin().key(), "key300000");
  EXPECT_EQ(json.front(), 7);
}

void RunOutOfMemoryInAThread() {
  ExitWhenOutOfMemory("Ask for less.");
  std::thread([] { throw std::bad_alloc(); }).join();
}

TEST(OutOfMemoryDeathTest, EndsWithAMessageAndExitCodeTwo) {
  EXPECT_EXIT(RunOutOfMemoryInAThread(), testing::ExitedWithCode(2), "out of memory. Ask for less");
}

}  // namespace
}  // namespace drover
