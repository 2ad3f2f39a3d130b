#include "cli/report/diagnosis.h"

#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Returns the report for four healthy ranks on one host each, with the findings in `more` merged
// over theirs.
Json Report(const std::string& more, const absl::Status& launch_status = absl::OkStatus()) {
  std::string output = "a launcher's remark\n";
  for (int rank = 0; rank < 4; ++rank) {
    output += absl::StrFormat("findings: rank: %d host: 'n%d' flops: %d finished: true\n", rank,
                              rank, 100 + rank);
    if (rank == 3) continue;
    output +=
        absl::StrFormat("findings: rank: %d link_peer: %d link_bandwidth: 2e10\n", rank, rank + 1);
  }
  return Diagnose(ReadFindings(output + more, 4), launch_status);
}

std::vector<std::string> Lines(const Json& list) { return list; }

TEST(DiagnosisTest, ReportsNothingForHealthyRanks) {
  const Json report = Report("findings: rank: 9 failure: 'of no such rank'\n");
  EXPECT_EQ(report["warnings"], Json::array());
  EXPECT_EQ(report["problems"], Json::array());
  EXPECT_EQ(report["links"].size(), 3U);
}

TEST(DiagnosisTest, NamesASlowNodeASlowLinkAndAnIdleFabric) {
  const Json report = Report(
      "findings: rank: 2 flops: 51\n"
      "findings: rank: 0 link_bandwidth: 1e9 leaves_fabric_idle: true\n");
  EXPECT_THAT(
      Lines(report["warnings"]),
      ElementsAre(HasSubstr("rank 2 on n2 is slow"), HasSubstr("on n0, the traffic went over TCP"),
                  HasSubstr("between rank 0 on n0 and rank 1 on n1 is slow: 1 GB/s")));
  EXPECT_EQ(report["problems"], Json::array());
}

TEST(DiagnosisTest, ASlowShutdownAndAnAttentionThatCannotRunAreNoProblems) {
  Json report = Report(
      "findings: rank: 1 warnings: 'shutting NCCL down did not finish'\n"
      "findings: rank: 0 attention { name: 'flash' flops: 3e14 }\n"
      "findings: rank: 0 attention { name: 'cuDNN' failure: 'no plan' }\n");
  EXPECT_THAT(Lines(report["warnings"]), ElementsAre(HasSubstr("rank 1 on n1: shutting")));
  EXPECT_EQ(report["problems"], Json::array());
  report["launcher"] = "";
  EXPECT_THAT(DiagnosisText(report),
              HasSubstr("flash attention: 300 TFLOP/s\ncuDNN attention: cannot run here: no plan"));
}

TEST(DiagnosisTest, OneRanksWrongKernelIsAProblem) {
  const Json report = Report(
      "findings: rank: 1 comparisons { name: 'norm' error: inf tolerance: 0.01 }\n"
      "findings: rank: 2 comparisons { name: 'norm' error: 0.001 tolerance: 0.01 }\n");
  EXPECT_THAT(Lines(report["problems"]), ElementsAre(HasSubstr("rank 1 on n1: norm is off")));
  EXPECT_EQ(report["checks"]["norm"]["passed"], false);
}

TEST(DiagnosisTest, NamesTheRanksThatHung) {
  const Json report = Report("findings: rank: 3 finished: false\n", Failure("time ran out"));
  EXPECT_THAT(Lines(report["problems"]),
              ElementsAre("time ran out", "these did not finish: rank 3 on n3"));
}

}  // namespace
}  // namespace drover
