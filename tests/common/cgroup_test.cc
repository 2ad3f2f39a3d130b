#include "common/cgroup.h"

#include <map>

#include "tests/support.h"

namespace drover {
namespace {

// Returns the limits of a process that is in `groups`, with `files` under /sys/fs/cgroup.
CgroupLimits LimitsWith(const std::string& groups, const std::map<Path, std::string>& files) {
  const Path root = ScratchFolder();
  const auto write = [](const Path& file, const std::string& text) {
    CHECK_OK(MakeFolders(file.parent_path()));
    CHECK_OK(WriteFileWithoutSync(file, text));
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  return ReadCgroupLimits(root);
}

TEST(CgroupTest, TheLowestLimitAboveTheProcessCounts) {
  const CgroupLimits limits =
      LimitsWith("0::/slurm/job_7/step_0\n", {{"slurm/memory.max", "9000\n"},
                                              {"slurm/job_7/memory.max", "4000\n"},
                                              {"slurm/job_7/cpu.max", "250000 100000\n"},
                                              {"slurm/job_7/step_0/memory.max", "max\n"},
                                              {"slurm/job_7/step_0/cpu.max", "max 100000\n"},
                                              {"slurm/job_8/memory.max", "1\n"}});
  EXPECT_EQ(limits.memory_bytes, 4000);
  EXPECT_EQ(limits.cores, 3);
}

TEST(CgroupTest, ReadsVersionOneAndAContainerThatSeesOnlyItsOwnGroup) {
  const CgroupLimits limits = LimitsWith("5:memory:/slurm/job_7\n3:cpu,cpuacct:/docker/abc\n",
                                         {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                                          {"memory/slurm/job_7/memory.limit_in_bytes", "4000"},
                                          {"cpu,cpuacct/cpu.cfs_quota_us", "200000"},
                                          {"cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.memory_bytes, 4000);
  EXPECT_EQ(limits.cores, 2);
}

TEST(CgroupTest, AQuotaOfMinusOneIsNoLimit) {
  EXPECT_EQ(
      LimitsWith("3:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100"}})
          .cores,
      INT64_MAX);
}

}  // namespace
}  // namespace drover
